<#
.SYNOPSIS
Installs, upgrades or removes Omni for one user.

.DESCRIPTION
Needs Python 3.11 or later, and uses uv if it is there.

  OMNI_HOME    where to install (default ~\.omni)
  OMNI_SOURCE  a checkout, a wheel or a git URL (default: the checkout that holds this script)

Packages listed in OMNI_HOME\packages.txt, such as plugins, are installed beside Omni each time.

.PARAMETER NoModifyPath
Leave the user's PATH alone.

.PARAMETER Uninstall
Remove the program and its PATH entry; keep settings and conversations.
#>
[CmdletBinding()]
param([switch]$NoModifyPath, [switch]$Uninstall)

# Piped into Invoke-Expression this runs in the user's own shell: hence a scope of its own, and `throw`, never `exit`.
# For Windows PowerShell 5.1 the file is ASCII, and no argument to a program holds a double quote.
& {
    $ErrorActionPreference = 'Stop'

    function Test-Program($name) { [bool](Get-Command $name -CommandType Application -ErrorAction SilentlyContinue) }

    function Get-FullPath($path) {
        $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($path).TrimEnd('\', '/')
    }

    # Returns whether it succeeded, and what it printed.
    function Invoke-Program($program, [string[]]$arguments, [switch]$Quiet) {
        $ErrorActionPreference = 'Continue' # or 5.1 stops at the first line on stderr
        if (-not (Test-Program ([WildcardPattern]::Escape($program)))) { return @{ Ok = $false } }
        $lines = if ($Quiet) { & $program @arguments 2>$null } else { & $program @arguments }
        @{ Ok = $LASTEXITCODE -eq 0; Text = "$lines" }
    }

    function Find-Python {
        # JSON is ASCII, so the path survives any console code page.
        $ask = 'import json, sys; assert sys.version_info >= (3, 11); print(json.dumps(sys.executable))'
        if (-not $hasUv) { $ask = "import ensurepip, venv; $ask" }
        foreach ($name in 'py', 'python', 'python3', 'python3.15', 'python3.14', 'python3.13', 'python3.12', 'python3.11') {
            $answer = Invoke-Program $name '-Ic', $ask -Quiet
            if ($answer.Ok -and $answer.Text) { return ConvertFrom-Json $answer.Text }
        }
        if ($hasUv -and (Invoke-Program uv 'python', 'find', '--system', '>=3.11' -Quiet).Ok) { return '>=3.11' }
        throw ('Omni needs Python 3.11 or later, and none is on PATH. Install one, then run this again: ' +
            'winget install Python.Python.3.13, or uv python install.')
    }

    # A URL or a full path. It is never a bare name, which would fetch whatever a registry holds under it.
    function Find-Source {
        $origin = if ($env:OMNI_SOURCE) { $env:OMNI_SOURCE } else { $PSScriptRoot }
        if (-not $origin) {
            throw 'OMNI_SOURCE is not set. A piped install needs it: set it to a checkout, a wheel or a git URL.'
        }
        if ($origin -match '^git\+.*://|://.*\.(whl|tar\.gz|zip)$') { return $origin }
        if ($origin -match '://') { return "git+$origin" }
        if ($origin -match '^(git@[^:]*):(.*)') { return "git+ssh://$($Matches[1])/$($Matches[2])" }
        $origin = Get-FullPath $origin
        $project = Join-Path $origin 'pyproject.toml'
        if ([IO.File]::Exists($origin)) { return $origin }
        if ([IO.File]::Exists($project) -and [IO.File]::ReadAllText($project) -match '(?m)^name = "omni-harness"') {
            return $origin
        }
        throw "$origin is not Omni's source. Set OMNI_SOURCE to a checkout, a wheel or a git URL."
    }

    # One resolution for Omni and the user's packages, so that a plugin which requires Omni gets this one.
    function Install-Requirement($python, $requirement, [switch]$Quiet) {
        Push-Location -LiteralPath $omniHome
        try {
            $wanted = @()
            if (Test-Path packages.txt) { $wanted += '--requirement', 'packages.txt' }
            if ($hasUv) {
                # uv would otherwise reuse its last build of the same version.
                $program = 'uv'
                $words = 'pip', 'install', '--python', $python, '--compile-bytecode', '--refresh-package', 'omni-harness'
            } else {
                $program = $python
                $words = '-Im', 'pip', 'install', '--disable-pip-version-check', '--compile'
            }
            (Invoke-Program $program ($words + '--quiet' + $wanted + $requirement) -Quiet:$Quiet).Ok
        } finally {
            Pop-Location
        }
    }

    # Returns the version that runs from the new venv, or nothing.
    function Initialize-Venv($venv, $basePython, $source) {
        $made = if ($hasUv) {
            Invoke-Program uv 'venv', '--quiet', '--no-project', '--python', $basePython, $venv
        } else {
            Invoke-Program $basePython '-Im', 'venv', $venv
        }
        if (-not $made.Ok) { return }
        $python = Join-Path $venv "$scripts/python$exe"
        if ($source -notmatch '://') {
            $ask = 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())'
            $source = (Invoke-Program $python '-Ic', $ask, $source).Text
        }
        # The pip that comes with Python 3.11 refuses a git URL that has no host.
        $source = $source -replace '^git\+file:///', 'git+file://localhost/'
        if (-not (Install-Requirement $python "omni-harness[ripgrep] @ $source" -Quiet)) {
            if (-not (Install-Requirement $python "omni-harness @ $source")) { return }
            if (-not (Test-Program rg)) {
                Write-Host 'ripgrep could not be installed. Omni works without it, and searches faster with rg on PATH.'
            }
        }
        $version = Invoke-Program (Join-Path $venv "$scripts/omni$exe") '--version'
        if ($version.Ok) { $version.Text }
    }

    # Each install gets a new venv, and the command is replaced only once that runs.
    function Install-Program($basePython, $source) {
        $name = 'omni.' + [Guid]::NewGuid().ToString('N').Substring(0, 6)
        $venv = Join-Path $venvs $name
        try {
            $bin, $venv | ForEach-Object { $null = [IO.Directory]::CreateDirectory($_) }
        } catch {
            throw "Cannot write to $omniHome. Fix that, or point OMNI_HOME at a writable folder."
        }
        $record = Join-Path $venvs 'omni.current'
        $previous = if ([IO.File]::Exists($record)) { [IO.File]::ReadAllText($record) }

        Write-Host "Installing Omni into $omniHome ..."
        $version = $null
        try {
            $version = Initialize-Venv $venv $basePython $source
        } finally {
            if (-not $version) { Remove-Item -LiteralPath $venv -Recurse -Force -ErrorAction SilentlyContinue }
        }
        if (-not $version) {
            throw "Omni was not installed: see the error above.$(if ($previous) { ' The earlier install is unchanged.' })"
        }

        # The launcher names its venv's Python, so a copy runs. One that is running can be moved, but not overwritten.
        $staged = Join-Path $venv 'launcher'
        [IO.File]::Copy((Join-Path $venv "$scripts/omni$exe"), $staged)
        if ([IO.File]::Exists($command)) { [IO.File]::Move($command, (Join-Path $venvs "$name.replaced")) }
        [IO.File]::Move($staged, $command)
        [IO.File]::WriteAllText($record, $name)
        # The last venv stays until the next upgrade, because an Omni that is running still imports from it.
        Get-Installed | Where-Object { $_.Name -notin $name, $previous, 'omni.current' } |
            Remove-Item -Recurse -Force -ErrorAction SilentlyContinue
        Write-Host "Installed $version as $command"
    }

    function Get-Installed {
        if ([IO.Directory]::Exists($venvs)) { Get-ChildItem -LiteralPath $venvs | Where-Object Name -Like 'omni.*' }
    }

    # Through the registry, because [Environment] would expand every %NAME% in the user's PATH for good.
    function Edit-UserPath([switch]$Remove) {
        if (-not $onWindows) {
            if (-not $Remove) { Write-Warning "This is not Windows. Add $bin to PATH yourself, or use install.sh." }
            return
        }
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        try {
            $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' | Where-Object { $_ })
            $others = @($entries | Where-Object { $_.TrimEnd('\') -ne $bin })
            $isThere = $others.Count -lt $entries.Count
            if ($isThere -ne $Remove.IsPresent) { return }
            $entries = if ($Remove) { $others } else { @($bin) + $others }
            $key.SetValue('Path', ($entries -join ';'), 'ExpandString')
        } finally {
            $key.Close()
        }
        # Any change made this way tells Explorer to read the environment again, for the terminals that it opens.
        [Environment]::SetEnvironmentVariable('OMNI_INSTALLING', '1', 'User')
        [Environment]::SetEnvironmentVariable('OMNI_INSTALLING', [NullString]::Value, 'User')
        Write-Host $(if ($Remove) { "Removed $bin from your PATH" } else { "Added $bin to your PATH" })
    }

    function Uninstall-Program {
        if (-not [IO.File]::Exists($command) -and -not [IO.Directory]::Exists($venvs)) {
            Edit-UserPath -Remove
            Write-Host "Omni is not installed in $omniHome."
            return
        }
        try {
            if ([IO.File]::Exists($command)) { [IO.File]::Delete($command) }
            Get-Installed | Remove-Item -Recurse -Force
        } catch {
            throw "Cannot remove Omni: $($_.Exception.Message) Close any Omni that is running, then run this again."
        }
        Edit-UserPath -Remove
        foreach ($folder in $bin, $venvs, $omniHome) {
            if ([IO.Directory]::Exists($folder) -and -not [IO.Directory]::GetFileSystemEntries($folder)) {
                [IO.Directory]::Delete($folder)
            }
        }
        Write-Host 'Removed Omni.'
        if ([IO.Directory]::Exists($omniHome)) { Write-Host "Your settings and conversations are still in $omniHome." }
    }

    $onWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'
    $scripts, $exe = if ($onWindows) { 'Scripts', '.exe' } else { 'bin', '' }
    $hasUv = Test-Program uv
    $omniHome = Get-FullPath $(if ($env:OMNI_HOME) { $env:OMNI_HOME } else { '~/.omni' })
    $bin = Join-Path $omniHome 'bin'
    $venvs = Join-Path $omniHome 'venvs'
    $command = Join-Path $bin "omni$exe"

    if ($Uninstall) {
        Uninstall-Program
        return
    }
    Install-Program (Find-Python) (Find-Source)
    if (-not $NoModifyPath) {
        Edit-UserPath
        Write-Host 'In a new terminal, start it with: omni'
    }
}
