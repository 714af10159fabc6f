"""Java takes its home folder from /etc/passwd and ignores HTTPS_PROXY, so it has to be told of both."""

import shlex
from collections.abc import Mapping
from pathlib import Path

_VARIABLE = "JAVA_TOOL_OPTIONS"  # Every JVM reads it, also one that a build starts.


def java_variables(home: Path, proxy_port: int | None, variables: Mapping[str, str]) -> dict[str, str]:
    """Returns the options that Maven, Gradle and their wrappers need. Those in `variables` come last, and so win."""
    properties: dict[str, object] = {"user.home": home}
    if proxy_port:
        for scheme in ("http", "https"):
            properties |= {f"{scheme}.proxyHost": "127.0.0.1", f"{scheme}.proxyPort": proxy_port}
        properties["http.nonProxyHosts"] = variables["NO_PROXY"].replace(",", "|")
        properties["aether.connector.http.useSystemProperties"] = "true"  # Without it, Maven 3.9 ignores the others.
    options = shlex.join(f"-D{name}={value}" for name, value in properties.items())
    return {_VARIABLE: f"{options} {variables.get(_VARIABLE, '')}".strip()}
