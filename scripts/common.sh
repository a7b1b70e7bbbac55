# Set-up shared by the scripts. All of its chatter goes to stderr.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Installs whichever packages of the given groups (see packages.txt) are missing.
install_packages() {
    local groups=" $* " group package missing=() sudo=()
    if ! command -v dpkg-query >/dev/null; then
        return 0 # not Debian or Ubuntu: CMake names whatever is missing
    fi
    local installed
    installed=$(dpkg-query -W -f ' ${db:Status-Status}=${Package} ')
    while read -r group package; do
        if [[ $groups == *" $group "* && $installed != *" installed=$package "* ]]; then
            missing+=("$package")
        fi
    done <"$root/scripts/packages.txt"
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq >&2 </dev/null
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2 </dev/null
}

# install_venv FOLDER REQUIREMENTS [PIP OPTION...]: does nothing if the last install there was whole and of the same pins.
install_venv() {
    local folder=$1 requirements=$2
    shift 2
    mkdir -p "$folder"
    (
        flock 9
        if ! cmp -s "$requirements" "$folder/installed.txt"; then
            echo "installing $requirements into $folder"
            rm -f "$folder/installed.txt"
            /usr/bin/python3 -m venv "$folder"
            "$folder/bin/python" -m pip install --quiet --no-cache-dir --requirement "$requirements" "$@"
            cp "$requirements" "$folder/installed.txt"
        fi
    ) 9>"$folder/.lock" >&2 </dev/null
}

# build_in FOLDER TARGET [CMAKE OPTION...]: configures if it must, then builds. Concurrent calls take turns.
build_in() {
    local folder=$root/$1 target=$2
    shift 2
    mkdir -p "$folder"
    (
        flock 9
        if [[ ! -f $folder/CMakeCache.txt ]]; then
            cmake -S "$root" -B "$folder" -G Ninja "$@"
        elif (($# > 0)) || [[ ! -f $folder/build.ninja && ! -f $folder/Makefile ]]; then
            cmake -S "$root" -B "$folder" "$@"
        fi
        cmake --build "$folder" --target "$target" --parallel "$(nproc)"
    ) 9>"$folder/.lock" >&2 </dev/null
}
