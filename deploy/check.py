"""The checks that ./check runs, on the copy of deploy/ that it names."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import yaml
from cloudcoil.models.keda.v1alpha1 import ScaledObject

REPOSITORY = Path(__file__).resolve().parent.parent
SETTING = re.compile(r"\bSIESTA_[A-Z0-9_]+")
TLS = {"SIESTA_PUBLIC_URL": "https://siesta.example.com", "SIESTA_PREVIEW_URL": "https://previews.example.com"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}"
    return done.stdout


@cache
def services():
    return json.loads(run("docker-compose", "--profile=tls", "config", "--format=json"))["services"]


@cache
def manifests():
    return list(yaml.safe_load_all(run("kustomize", "build", "kubernetes/example")))


def of_kind(kind):
    found = [manifest for manifest in manifests() if manifest["kind"] == kind]
    assert found, f"there is no {kind}"
    return found


def settings_exist():
    def named_in(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {name for path in files for name in SETTING.findall(path.read_text(errors="replace"))}

    unknown = named_in(Path()) - named_in(REPOSITORY / "cli/src")
    assert not unknown, f"not in cli/src: {', '.join(sorted(unknown))}"


def scripts():
    run("shellcheck", "check", *Path().rglob("*.sh"))


def dockerfile():
    run("hadolint", "Dockerfile")


def compose_file():
    for name, service in services().items():
        for volume in service.get("volumes", []):
            assert volume["type"] != "bind" or Path(volume["source"]).exists(), f"{name} mounts a missing file"
        for port in service.get("ports", []):
            assert name == "proxy" or port.get("host_ip") == "127.0.0.1", f"{name} is published beyond loopback"


def compose_needs_every_secret():
    blanks = re.findall(r"^(\w+)=$", Path("env.example").read_text(), re.MULTILINE)
    assert blanks, "env.example has no blank secret"
    for name in blanks:
        done = subprocess.run(["docker-compose", "config"], capture_output=True, text=True, env=os.environ | {name: ""})
        assert done.returncode != 0 and name in done.stderr, f"Compose does not ask for {name}"


def caddyfile():
    config = ("--config=compose/Caddyfile", "--adapter=caddyfile")
    run("caddy", "validate", *config, env=os.environ | TLS)
    servers = json.loads(run("caddy", "adapt", *config, env=os.environ | TLS))["apps"]["http"]["servers"]
    served = {int(address.lstrip(":")) for server in servers.values() for address in server["listen"]}
    published = {port["target"] for port in services()["proxy"]["ports"]}
    assert served | {80} == published, f"Caddy and Compose differ on ports {sorted((served | {80}) ^ published)}"


def keda_objects():
    deployments = [deployment["metadata"]["name"] for deployment in of_kind("Deployment")]
    for scaled in of_kind("ScaledObject"):
        target = ScaledObject.model_validate(scaled, extra="forbid").spec.scale_target_ref.name
        assert target in deployments, f"there is no Deployment {target} to scale"


def drains_fit_their_grace_periods():
    pods = {deployment["metadata"]["name"]: deployment["spec"]["template"]["spec"] for deployment in of_kind("Deployment")}
    for role in ("worker", "call-host", "sandbox-host"):
        pod, service = pods[f"siesta-{role}"], services()[role]
        drain = next(each["value"] for each in pod["containers"][0]["env"] if each["name"] == "SIESTA_DRAIN_SECONDS")
        assert int(drain) < pod["terminationGracePeriodSeconds"], f"Kubernetes would kill a draining {role}"
        parts = re.findall(r"(\d+)([hms])", service["stop_grace_period"])
        grace = sum(int(count) * {"h": 3600, "m": 60, "s": 1}[unit] for count, unit in parts)
        assert int(service["environment"]["SIESTA_DRAIN_SECONDS"]) < grace, f"Compose would kill a draining {role}"


def kubernetes_accepts_the_manifests():
    with ExitStack() as stack:
        kubectl = start_api_server(stack)
        # KEDA is not installed, so its objects have a check of their own.
        own = [manifest for manifest in manifests() if manifest["kind"] != "ScaledObject"]
        run(*kubectl, "apply", "--server-side", "--validate=strict", "--warnings-as-errors", "-f-", input=yaml.dump_all(own))


def start_api_server(stack):
    """A real one, on loopback, with no nodes. Returns the kubectl command that reaches it."""

    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    def start(*command):
        process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        stack.callback(process.kill)
        return process

    folder, token = Path.home(), secrets.token_hex()
    log = stack.enter_context(open(folder / "servers.log", "w"))
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (folder / "tokens").write_text(f"{token},check,check,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "key")
    processes = [
        start("etcd", f"--data-dir={folder}/etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}",
              f"--listen-peer-urls={peer}"),
        start("kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1", f"--secure-port={port}",
              "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--cert-dir={folder}",
              f"--token-auth-file={folder}/tokens", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
              f"--service-account-key-file={folder}/key", f"--service-account-signing-key-file={folder}/key",
              "--service-account-issuer=check"),
    ]
    kubectl = ("kubectl", f"--server=https://127.0.0.1:{port}", f"--token={token}",
               f"--certificate-authority={folder}/apiserver.crt")
    deadline = time.monotonic() + 120
    while subprocess.run([*kubectl, "get", "--raw=/readyz", "--request-timeout=5s"], capture_output=True).returncode:
        is_starting = time.monotonic() < deadline and all(process.poll() is None for process in processes)
        assert is_starting, f"the API server did not start:\n{Path(log.name).read_text()[-3000:]}"
        time.sleep(0.5)
    return kubectl


CHECKS = [settings_exist, scripts, dockerfile, compose_file, compose_needs_every_secret, caddyfile, keda_objects,
          drains_fit_their_grace_periods, kubernetes_accepts_the_manifests]


def main():
    os.chdir(sys.argv[1])
    for example in [Path("env.example"), *Path("kubernetes").rglob("*.env.example")]:
        filled = re.sub(r"^(\w+=)$", rf"\g<1>{secrets.token_hex()}", example.read_text(), flags=re.MULTILINE)
        example.with_name(".env" if example.name == "env.example" else example.stem).write_text(filled)
    failed = 0
    for check in CHECKS:
        try:
            check()
            print(f"ok      {check.__name__}")
        except Exception as error:
            failed += 1
            print(f"FAILED  {check.__name__}: {type(error).__name__}: {error}")
    print(f"deploy: {len(CHECKS) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
