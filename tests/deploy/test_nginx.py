"""deploy/nginx.conf in a real nginx, with TLS, in front of two workers that share a Redis."""

import asyncio
import contextlib
import re
import shutil
import socket
import ssl
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest

from gateway.dashboard.pages.registry import PAGES
from tests import world as worlds
from tests.fakes.loopback import until
from tests.forwarding import free_port
from tests.gateway.dashboard.site import Client

RECIPE = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
HOSTS = ("127.0.0.1", "127.0.0.2")  # workers share a config, and so a port
SLOW = 120  # a start may take long on a busy machine

# What a distribution's own nginx.conf has around the recipe. One process keeps the tests' user.
FRAME = """
daemon off;
master_process off;
pid nginx.pid;
error_log main.error.log;
events {}
http {
    access_log main.access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include rapport.conf;
}
"""


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Proxy:
    """nginx with the recipe, in which only addresses and paths are changed."""

    def __init__(self, folder, worker_port):
        self.folder = folder
        self.port = free_port()
        self.plain_port = free_port()
        self.url = f"https://localhost:{self.port}"
        self.workers = [f"{host}:{worker_port}" for host in HOSTS]

    @contextlib.asynccontextmanager
    async def running(self):
        self._write_files()
        process = await asyncio.create_subprocess_exec(NGINX, "-p", self.folder, "-c", "nginx.conf")
        try:
            await until(lambda: is_listening("127.0.0.1", self.port) or process.returncode)
            assert process.returncode is None
            yield
        finally:
            if process.returncode is None:
                process.terminate()
            await process.wait()

    def browser(self):
        trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")
        connector = aiohttp.TCPConnector(ssl=trust, family=socket.AF_INET)
        return aiohttp.ClientSession(self.url, connector=connector, headers={"Origin": self.url})

    @property
    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))

    def workers_that_answered(self, request, status):
        return set(re.findall(rf'"{request}" {status} .* worker=(\S+) {status}', self.logs))

    def _write_files(self):
        self.folder.mkdir()
        make_certificate = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
            " -subj /CN=localhost -addext subjectAltName=DNS:localhost"
            " -keyout privkey.pem -out fullchain.pem"
        )
        subprocess.run(make_certificate.split(), cwd=self.folder, check=True, capture_output=True)
        changes = {
            "server 127.0.0.1:8643;": "".join(f"server {worker};" for worker in self.workers),
            "listen 443 ssl;": f"listen 127.0.0.1:{self.port} ssl;",
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen [::]:443 ssl;": "",
            "listen [::]:80;": "",
            "/etc/letsencrypt/live/rapport.example.org": str(self.folder),
            "/var/log/nginx": str(self.folder),
            "rapport.example.org": "localhost",
        }
        recipe = RECIPE
        for old, new in changes.items():
            assert old in recipe
            recipe = recipe.replace(old, new)
        (self.folder / "rapport.conf").write_text(recipe)
        (self.folder / "nginx.conf").write_text(FRAME)


async def new_link(world):
    """Return the path of the link that the admin gets by sending /dashboard."""
    before = len(world.chat.texts(user=worlds.ADMIN))
    await world.chat.command(worlds.ADMIN, "dashboard")
    (reply,) = await until(lambda: world.chat.texts(user=worlds.ADMIN)[before:], SLOW)
    return urlsplit(re.search(rf"{world.config['dashboard']['url']}/\S+", reply)[0]).path


def test_the_proxy_lets_through_all_that_a_page_takes():
    limit = int(re.search(r"client_max_body_size (\d+)m;", RECIPE)[1]) * 2**20
    assert limit > max(action.max_bytes for page in PAGES for action in page.actions)


@pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl")
async def test_an_admin_works_through_the_proxy_whichever_worker_answers(home, tmp_path):
    port = free_port()
    proxy = Proxy(tmp_path / "nginx", port)
    async with worlds.running(home, "telegram") as world, proxy.running(), proxy.browser() as http:
        world.configure(dashboard={"port": port, "url": proxy.url})
        workers = [await world.spawn(env={"RAPPORT_DASHBOARD_HOST": host}) for host in HOSTS]
        await until(lambda: all(is_listening(host, port) for host in HOSTS), SLOW)
        admin = Client(http)

        # Signing in. A browser names the link as the referrer when it fetches the style sheet.
        link = await new_link(world)
        assert (await admin.get(link)).status == 200
        style = await admin.get("/static/style.css", headers={"Referer": proxy.url + link})
        assert style.status == 200 and "Strict-Transport-Security" in style.headers
        assert (await admin.post(link)).path == "/overview"
        (cookie,) = http.cookie_jar
        assert cookie.key.startswith("__Host-") and cookie["secure"] and cookie["httponly"]

        # nginx takes the workers in turn, and each knows the sign-in that one of them made.
        for _ in workers:
            assert (await admin.get("/knowledge")).status == 200
        await until(lambda: proxy.workers_that_answered("GET /knowledge", 200) == {*proxy.workers})

        # A form, the same from another site, and an upload that nginx's default would refuse.
        answer = {"place": "everybody", "question": "Which gate?", "text": "The quince gate."}
        assert "The quince gate." in (await admin.post("/knowledge/add", **answer)).text
        forged = {"data": {"key": admin.key} | answer, "headers": {"Origin": "https://example.org"}}
        assert (await admin.request("POST", "/knowledge/add", **forged)).status == 403
        document = b"# Medlars\n" + b"\n" * 2**21
        form = aiohttp.FormData({"key": admin.key, "place": "everybody"})
        form.add_field("files", document, filename="medlars.md")
        assert (
            "Uploaded 1 file" in (await admin.request("POST", "/knowledge/upload", data=form)).text
        )
        assert [path.read_bytes() for path in home.rglob("medlars.md")] == [document]

        # With a worker gone, nginx passes a link on to the other, and logs that without the link.
        unused = await new_link(world)
        await world.kill(workers[1], children=False)
        for _ in workers:
            assert (await admin.get(unused)).status == 200
        await until(lambda: "502, 200" in proxy.logs)

        plain = f"http://localhost:{proxy.plain_port}{unused}"
        redirect = await admin.get(plain, allow_redirects=False)
        assert redirect.headers["Location"] == f"https://localhost{unused}"

    assert proxy.workers_that_answered("POST /sign-in/-", 303)
    for secret in (link.rpartition("/")[2], unused.rpartition("/")[2], cookie.value):
        assert secret not in proxy.logs + world.log
