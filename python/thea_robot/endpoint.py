"""Where a robot is served over HTTP, and what keeps others from driving it: a token, and TLS."""

import ipaddress
import os
import ssl

SHORTEST_TOKEN = 16

File = str | os.PathLike[str]


class Endpoint:
    def __init__(
        self, host: str, port: int, token: str | None, certificate: File | None, key: File | None, *, unencrypted: bool
    ) -> None:
        self.host, self.port = host, port
        self.token = (token or os.environ.get("THEA_ROBOT_TOKEN", "")).strip()
        self.certificate = os.fspath(certificate) if certificate else None
        self.key = os.fspath(key) if key else None
        if len(self.token) < SHORTEST_TOKEN:
            raise ValueError(
                f"Over HTTP, a robot needs a token of {SHORTEST_TOKEN} characters or more. "
                "Set THEA_ROBOT_TOKEN, for example to the output of `openssl rand -hex 16`."
            )
        if self.certificate:
            _require_readable(self.certificate, self.key)
        elif self.key:
            raise ValueError("serve() has a key, but no certificate. Give both.")
        elif unencrypted is not True and not _is_loopback(host):
            raise ValueError(
                f'On host "{host}", anyone on the network could read the token and drive the robot. '
                'Give serve() certificate="robot.crt", key="robot.key" for TLS, as docs/python-kit.md shows. '
                "If the network is encrypted already, or is yours alone, give it unencrypted=True."
            )

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{port}/mcp"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _require_readable(certificate: str, key: str | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        files = " and ".join(filter(None, (certificate, key)))
        raise ValueError(f"{files} must hold a certificate and its key, as PEM: {error}") from None
