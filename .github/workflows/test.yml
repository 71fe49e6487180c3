name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  posix:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.x"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - name: Install the programs that the tests drive
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends bubblewrap fish tmux xdotool xvfb zsh
          # Ubuntu otherwise denies bubblewrap its namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install uv
      - run: .ci/run

  # The test suite assumes POSIX, so this checks the types, the installer and a first run.
  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install with pip, under Windows PowerShell 5.1
        shell: powershell
        run: .\install.ps1
      - run: python -m pip install uv
      - name: Upgrade with uv, under PowerShell 7
        run: .\install.ps1
      - name: Run it from the user's PATH
        working-directory: ${{ runner.temp }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $env:Path = [Environment]::GetEnvironmentVariable('Path', 'User') + ";$env:Path"
          omni -p hi --model mock:echo
          omni protocol list
          omni completions powershell | Out-String | Invoke-Expression
      - name: Uninstall
        shell: powershell
        run: |
          .\install.ps1 -Uninstall
          if (Test-Path ~\.omni\bin) { throw 'The command is still there.' }
          if ([Environment]::GetEnvironmentVariable('Path', 'User') -like '*\.omni\bin*') { throw 'PATH still names it.' }
      - name: Check the types
        shell: bash
        run: |
          uv venv
          uv pip install --constraint requirements-dev.txt --editable '.[dev]'
          .venv/Scripts/mypy
