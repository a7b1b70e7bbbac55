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
