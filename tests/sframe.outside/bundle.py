# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: bundle.py COMMAND...

Print the configuration of a container that runs COMMAND in pid and user namespaces of its own,
under the seccomp profile that podman applies by default.
"""
import json
import sys

with open("/usr/share/containers/seccomp.json") as file:
    profile = json.load(file)


def applies(rule):
    """To a container on x86-64 that has no capabilities."""
    includes, excludes = rule.get("includes", {}), rule.get("excludes", {})
    return (not includes.get("caps") and "amd64" in includes.get("arches", ["amd64"])
            and "amd64" not in excludes.get("arches", []))


ids = [{"containerID": 0, "hostID": 100000, "size": 65536}]
json.dump({
    "ociVersion": "1.0.2",
    "root": {"path": "root"},
    "process": {"args": sys.argv[1:], "cwd": "/", "user": {"uid": 0, "gid": 0}, "noNewPrivileges": True},
    "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
               {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
    "linux": {
        "namespaces": [{"type": name} for name in ("mount", "pid", "user")],
        "uidMappings": ids,
        "gidMappings": ids,
        "seccomp": {
            "defaultAction": profile["defaultAction"],
            "defaultErrnoRet": profile["defaultErrnoRet"],
            "syscalls": [{key: rule[key] for key in ("names", "action", "args", "errnoRet") if rule.get(key)}
                         for rule in profile["syscalls"] if applies(rule)],
        },
    },
}, sys.stdout)
