import pytest
from yarl import URL

from common.proxies import BadProxy, Proxies

ONE = "http://one:3128"
TWO = "socks5h://two:1080"


def chosen(monkeypatch, address, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    proxy = Proxies.from_environment().choose(URL(address))
    return proxy and str(proxy)


@pytest.mark.parametrize(
    ("address", "variables", "expected"),
    [
        ("https://a.example", {}, None),
        ("https://a.example", {"HTTPS_PROXY": ONE, "ALL_PROXY": TWO}, ONE),
        ("wss://a.example", {"https_proxy": " one:3128 "}, ONE),
        ("ws://a.example", {"HTTPS_PROXY": ONE, "all_proxy": "socks://two"}, TWO),
        ("https://a.example", {"HTTP_PROXY": ONE}, None),
        ("https://a.example", {"HTTPS_PROXY": ONE, "https_proxy": "socks5://two:1080/"}, TWO),
        ("https://a.example", {"HTTPS_PROXY": "", "ALL_PROXY": TWO}, TWO),
        ("http://a.example", {"HTTP_PROXY": "http://me:secret@one:3128"}, ONE),
    ],
)
def test_which_variable_counts(monkeypatch, address, variables, expected):
    assert chosen(monkeypatch, address, **variables) == expected


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("a.example", "https://www.a.example", "https://aa.example"),
        ("b.example, .A.example", "https://a.example", "https://a.example.org"),
        ("*.a.example", "https://www.a.example", "https://example"),
        ("a.example:8443", "https://a.example:8443", "https://a.example"),
        ("10.0.0.0/8", "http://10.1.2.3:8000", "http://11.1.2.3"),
        ("::1,fd00::/8", "http://[fd00::5]", "http://[2001:db8::1]"),
        ("[::1]", "http://[::1]:8000", "http://localhost"),
        ("<local>;x:y,,localhost", "http://localhost:8000", "http://127.0.0.1"),
    ],
)
def test_exceptions(monkeypatch, no_proxy, direct, proxied):
    assert chosen(monkeypatch, direct, ALL_PROXY=TWO, NO_PROXY=no_proxy) is None
    assert chosen(monkeypatch, proxied) == TWO
    assert chosen(monkeypatch, proxied, no_proxy=f"{no_proxy},*") is None


@pytest.mark.parametrize(
    "value", ["socks4://me:secret@one:1", "http://me:secret/x@one", "http://", "me:secret@one:port"]
)
def test_an_unusable_address_is_named_by_its_variable(monkeypatch, value):
    with pytest.raises(BadProxy, match="ALL_PROXY") as caught:
        chosen(monkeypatch, "https://a.example", ALL_PROXY=value)
    assert "secret" not in str(caught.value)
