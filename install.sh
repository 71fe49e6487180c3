#!/bin/sh
# Installs, upgrades or removes Omni for one user. See --help.
set -eu

MARK='# added by the Omni installer'

usage() {
    cat <<'END'
usage: install.sh [--no-modify-path | --uninstall]

Installs Omni, or upgrades it in place. Needs Python 3.11 or later, and uses uv if it is there.

  --no-modify-path  leave the shell's start-up files alone
  --uninstall       remove the program and its PATH lines; keep settings and conversations

  OMNI_HOME         where to install (default ~/.omni)
  OMNI_SOURCE       a checkout, a wheel or a git URL (default: the checkout that holds this script)

Packages listed in OMNI_HOME/packages.txt, such as plugins, are installed beside Omni each time.
END
}

say() { printf '%s\n' "$*"; }
warn() { printf 'install.sh: %s\n' "$*" >&2; }
fail() { warn "$@"; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }
quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

absolute() {
    case $1 in
        /*) say "${1%/}" ;;
        \~/*) absolute "$HOME/${1#??}" ;;
        *) absolute "$PWD/$1" ;;
    esac
}

# Sets $python. Without uv, it must also be able to make a venv with pip in it.
find_python() {
    without_venv=
    for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
        python=$("$python" -Ic 'import sys; sys.version_info >= (3, 11) and print(sys.executable)' 2>/dev/null) || continue
        [ -n "$python" ] || continue
        if has uv || "$python" -Ic 'import ensurepip, venv' 2>/dev/null; then return; fi
        without_venv=$python
    done
    if has uv && python=$(uv python find --system '>=3.11' 2>/dev/null); then return; fi
    [ -z "$without_venv" ] ||
        fail "$without_venv cannot make a venv. On Debian or Ubuntu: sudo apt install python3-venv. Or install uv."
    fail "Omni needs Python 3.11 or later, and none is on PATH. Install one, then run this again:
  sudo apt install python3 python3-venv    (Debian, Ubuntu)
  brew install python                      (macOS)
  uv python install                        (anywhere, with uv)"
}

# Sets $url. It is never a bare name, which would fetch whatever a registry holds under it.
find_source() {
    origin=${OMNI_SOURCE:-}
    if [ -z "$origin" ]; then
        # Piped into a shell, $0 names the shell, and the current folder is not to be taken for the source.
        grep -qsF -- "$MARK" "$0" ||
            fail "OMNI_SOURCE is not set. A piped install needs it: set it to a checkout, a wheel or a git URL."
        origin=$(dirname -- "$0")
    fi
    case $origin in
        git+*://* | *://*.whl | *://*.tar.gz | *://*.zip) url=$origin ;;
        *://*) url=git+$origin ;;
        git@*:*) url=git+ssh://${origin%%:*}/${origin#*:} ;;
        *)
            origin=$(absolute "$origin")
            [ -f "$origin" ] || grep -qs '^name = "omni-harness"' "$origin/pyproject.toml" ||
                fail "$origin is not Omni's source. Set OMNI_SOURCE to a checkout, a wheel or a git URL."
            url=$("$python" -Ic 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).resolve().as_uri())' "$origin")
            ;;
    esac
    # The pip that comes with Python 3.11 refuses a git URL that has no host.
    case $url in git+file:///*) url=git+file://localhost/${url#git+file:///} ;; esac
}

make_venv() {
    if has uv; then uv venv --quiet --no-project --python "$python" "$venv"; else "$python" -Im venv "$venv"; fi
}

# One resolution for Omni and the user's packages, so that a plugin which requires Omni gets this one.
install_package() (
    cd "$home" || exit
    if [ -f packages.txt ]; then set -- --requirement packages.txt "$1"; fi
    if has uv; then
        # uv would otherwise reuse its last build of the same version.
        uv pip install --quiet --python "$venv/bin/python" --compile-bytecode --refresh-package omni-harness "$@"
    else
        "$venv/bin/python" -Im pip install --quiet --disable-pip-version-check --compile "$@"
    fi
)

# Each install gets a new venv, and the command is pointed at it only once it runs.
install_program() {
    { mkdir -p "$bin" "$venvs" && chmod 700 "$home" && venv=$(mktemp -d "$venvs/omni.XXXXXX"); } ||
        fail "Cannot write to $home. Fix that, or point OMNI_HOME at a writable folder."
    previous=$(readlink "$bin/omni") || previous=
    trap 'rm -rf "$venv"' EXIT
    trap 'exit 130' HUP INT TERM
    failed="Omni was not installed: see the error above.${previous:+ The earlier install is unchanged.}"

    say "Installing Omni into $home ..."
    make_venv || fail "$failed"
    if ! install_package "omni-harness[ripgrep] @ $url" 2>/dev/null; then
        install_package "omni-harness @ $url" || fail "$failed"
        has rg || say "ripgrep could not be installed. Omni works without it, and searches faster with rg on PATH."
    fi
    version=$("$venv/bin/omni" --version) || fail "$failed"

    ln -s "$venv/bin/omni" "$venv/link"
    trap - EXIT
    mv -f "$venv/link" "$bin/omni"
    # The last venv stays until the next upgrade, because an Omni that is running still imports from it.
    for old in "$venvs"/omni.*; do
        [ "$old" = "$venv" ] || [ "$old/bin/omni" = "$previous" ] || rm -rf "$old"
    done
    say "Installed $version as $bin/omni"
}

add_line() {
    if grep -qsxF -- "$2" "$1"; then return; fi
    separator=
    if [ -s "$1" ] && [ -n "$(tail -c 1 "$1")" ]; then separator='\n'; fi
    if (mkdir -p "${1%/*}" && printf '%b%s\n' "$separator" "$2" >>"$1") 2>/dev/null; then
        say "Added $bin to PATH in $1"
    else
        warn "Cannot write to $1. Add $bin to PATH yourself."
    fi
}

wire_path() {
    folder=$(quoted "$bin")
    line="case :\$PATH: in *:$folder:*) ;; *) export PATH=$folder:\"\$PATH\" ;; esac $MARK"
    shell=${SHELL:-sh}
    shell=${shell##*/}
    add_line "$HOME/.profile" "$line"
    # Either of these hides .profile from bash, so neither is ever created.
    for file in "$HOME/.bash_profile" "$HOME/.bash_login"; do
        if [ -f "$file" ]; then add_line "$file" "$line"; fi
    done
    if [ "$shell" = bash ] || [ -f "$HOME/.bashrc" ]; then add_line "$HOME/.bashrc" "$line"; fi
    if [ "$shell" = zsh ] || [ -f "$zshrc" ]; then add_line "$zshrc" "$line"; fi
    if [ "$shell" = fish ] || [ -d "$fish_folder" ]; then
        add_line "$fish_file" "contains -- $folder \$PATH; or set -gx PATH $folder \$PATH $MARK"
    fi
}

# Takes out this install's lines only. It writes through the file, which keeps its mode and any symlink.
remove_lines() {
    folder=$(quoted "$bin")
    ours=$(grep -asF -- "$MARK" "$1" | grep -aF -- "$folder") || return 0
    kept=$(mktemp)
    grep -avxF -- "$ours" "$1" >"$kept" || [ $? = 1 ]
    if cat "$kept" 2>/dev/null >"$1"; then
        say "Removed the PATH line from $1"
    else
        warn "Cannot write to $1. Remove its line that ends in \"$MARK\" yourself."
    fi
    rm -f "$kept"
}

uninstall() {
    for file in "$HOME/.profile" "$HOME/.bash_profile" "$HOME/.bash_login" "$HOME/.bashrc" "$zshrc" "$fish_file"; do
        remove_lines "$file"
    done
    [ -s "$fish_file" ] || rm -f "$fish_file"
    if [ ! -L "$bin/omni" ] && [ ! -d "$venvs" ]; then
        say "Omni is not installed in $home."
        return
    fi
    rm -rf "$bin/omni" "$venvs"/omni.*
    rmdir "$bin" "$venvs" "$home" 2>/dev/null || true
    say "Removed Omni."
    [ ! -d "$home" ] || say "Your settings and conversations are still in $home."
}

main() {
    action=install
    modify_path=true
    for argument in "$@"; do
        case $argument in
            --uninstall) action=uninstall ;;
            --no-modify-path) modify_path=false ;;
            -h | --help) usage; exit ;;
            *) warn "There is no option $argument. See install.sh --help."; exit 2 ;;
        esac
    done

    home=$(absolute "${OMNI_HOME:-$HOME/.omni}")
    bin=$home/bin
    venvs=$home/venvs
    zshrc=${ZDOTDIR:-$HOME}/.zshrc
    fish_folder=${XDG_CONFIG_HOME:-$HOME/.config}/fish
    fish_file=$fish_folder/conf.d/omni.fish

    if [ "$action" = uninstall ]; then
        uninstall
        exit
    fi

    find_python
    find_source
    install_program
    if "$modify_path"; then
        wire_path
        say "In a new terminal, start it with: omni"
    fi
}

# Piped into a shell, nothing runs until the whole script has arrived.
main "$@"
