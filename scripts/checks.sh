# shellcheck shell=bash
# What scripts/check-image and scripts/check-monitoring share. Each sets $secateur to the binary, then reads this file,
# which runs that script again inside a sandbox and gives it a folder, $work, that goes when it ends.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if [[ -z ${SECATEUR_CHECK_SANDBOX:-} ]]; then
    SECATEUR_CHECK_SANDBOX=1 exec "${secateur:?}" sandbox -- "$0" "$@"
fi

work=$(mktemp -d)
finish() {
    local status=$? pids
    mapfile -t pids < <(jobs -p)
    kill "${pids[@]}" 2>/dev/null || true
    wait
    if [[ $status != 0 ]]; then tail -n 20 "$work"/*.log >&2 || true; fi
    rm -rf "$work"
}
trap finish EXIT

fail() {
    echo "error: $*" >&2
    exit 1
}

# eventually WHAT COMMAND...
eventually() {
    local deadline=$((SECONDS + 120))
    until "${@:2}" >"$work/last-attempt.log" 2>&1; do
        ((SECONDS < deadline)) || fail "never happened: $1"
        sleep 0.5
    done
    echo "ok: $1"
}

# A port of loopback on which nothing listens. It is below those that the kernel hands out by itself.
free_port() {
    local port
    while port=$((20000 + RANDOM % 10000)) && (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
    echo "$port"
}

# Installs the controller's chart, and gives the namespace `shop` the account of docs/controller.md. No pod runs.
install_chart() {
    jq -n --arg chart "$top/charts/secateur" '{
        apiVersion: "secateur.dev/v1alpha1", kind: "Engine", metadata: {name: "secateur"},
        spec: {targetNamespace: "secateur", components: [{name: "secateur", chart: $chart, values: {listenAddress: "127.0.0.1"}}]}
    }' >"$work/secateur.json"
    {
        "$secateur" apply "$work/secateur.json" --no-wait
        kubectl create namespace shop
        kubectl -n shop create serviceaccount deployer
        kubectl -n shop create rolebinding records --clusterrole secateur-engine --serviceaccount shop:deployer
        kubectl -n shop create role charts --verb '*' --resource configmaps,persistentvolumeclaims,deployments
        kubectl -n shop create rolebinding charts --role charts --serviceaccount shop:deployer
    } >"$work/install.log"
}

# Serves $work/git as a repository, at $git_url.
serve_git() {
    local port
    port=$(free_port)
    git init --quiet --initial-branch main "$work/git"
    git daemon --export-all --listen=127.0.0.1 --port="$port" --base-path="$work/git" &
    # A name, so that the image's resolver is tried too.
    git_url=git://localhost:$port/
}

commit() {
    git -C "$work/git" add --all
    git -C "$work/git" -c user.name=check -c user.email=check@example.com -c commit.gpgSign=false \
        commit --quiet --message change
}

# engine NAME [SPEC]: stores an Engine for the folder NAME of the repository. SPEC is JSON to lay over its spec.
engine() {
    jq -n --arg name "$1" --arg url "$git_url" --argjson more "${2:-"{}"}" '{
        apiVersion: "secateur.dev/v1alpha1", kind: "Engine", metadata: {name: $name},
        spec: ({
            targetNamespace: "shop", serviceAccountName: "deployer",
            source: {git: {url: $url, branch: "main"}}, components: [{name: $name, chart: $name}]
        } + $more)
    }' | kubectl apply --filename - >>"$work/install.log"
}
