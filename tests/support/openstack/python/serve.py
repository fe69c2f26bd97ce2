"""Serve one OpenStack API on loopback until stdin closes: serve.py SERVICE SETTINGS_JSON.

Prints its port as a line of JSON before the slow imports, so that the services can load side by side.
"""

import configparser
import fcntl
import gc
import hashlib
import importlib
import json
import os
import shutil
import signal
import socketserver
import sqlite3
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from wsgiref import simple_server

HERE = Path(__file__).parent


def refuse_other_hosts(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = args[1][0] if isinstance(args[1], tuple) else args[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = args[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise PermissionError(f"the test cloud stays on loopback: {event} {host!r}")


class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True
    request_queue_size = 128


class Handler(simple_server.WSGIRequestHandler):
    def log_message(self, *_):
        pass

    def get_environ(self):
        environ = super().get_environ()
        # wsgiref invents text/plain, which would change how a request without a body is answered.
        if "Content-Type" not in self.headers:
            del environ["CONTENT_TYPE"]
        return environ


def configure(service, home, settings):
    sections = service.config(home, settings)
    sections["DEFAULT"] |= {"transport_url": "fake:/", "use_stderr": True}
    # Octavia sets a pool timeout by default, which SQLite's engine refuses.
    sections["database"] = {"connection": f"sqlite:///{home}/db", "sqlite_synchronous": False, "pool_timeout": ""}
    sections["oslo_messaging_notifications"] = {"driver": "noop"}
    parser = configparser.RawConfigParser(default_section="unused")
    parser.read_dict(sections)
    with open(home / "conf", "w") as file:
        parser.write(file)
    sys.argv[1:] = ["--config-file", str(home / "conf")]


def prepared_database(name):
    """The venv holds the cache, so a change of versions empties it."""
    digest = hashlib.sha256((HERE / f"{name}_service.py").read_bytes()).hexdigest()[:12]
    cached = Path(sys.prefix, f"{name}-{digest}.db")
    with open(cached.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cached.exists():
            # Its own process, since these programs can be set up only once in each.
            command = [sys.executable, __file__, name, sys.argv[2], str(cached)]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr) as child:
                if child.wait():
                    raise RuntimeError(f"could not prepare the {name} database")
    return cached


def prepare(service, home, settings, cached):
    configure(service, home, settings)
    service.prepare()
    partial = cached.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    sqlite3.connect(home / "db").execute("VACUUM INTO ?", [str(partial)])
    partial.rename(cached)


def serve(name, service, home, settings):
    server = Server(("127.0.0.1", 0), Handler)
    print(json.dumps({"port": server.server_port}), flush=True)
    shutil.copy(prepared_database(name), home / "db")
    # Without WAL, a session that reads would block another of the same request that writes.
    # This connection stays open to spare a checkpoint each time the service closes its own.
    database = sqlite3.connect(home / "db")
    database.executescript("PRAGMA journal_mode=WAL; SELECT count(*) FROM sqlite_master")
    configure(service, home, settings)
    # SQLite has no row locks, so one request or job runs at a time.
    turn = threading.RLock()
    gc.disable()
    api, controls = service.load(turn)
    gc.freeze()
    # A request makes many short-lived objects, and at the default threshold the collector would run all through it.
    gc.set_threshold(100_000)
    gc.enable()

    def application(environ, start_response):
        environ["wsgi.url_scheme"] = environ.get("HTTP_X_FORWARDED_PROTO", "http")
        # A job of Octavia's can take many seconds on a busy machine, and must not time out a client that polls.
        is_poll = name == "octavia" and environ["REQUEST_METHOD"] == "GET"
        has_turn = turn.acquire(timeout=1 if is_poll else -1)
        try:
            if not environ["PATH_INFO"].startswith("/rig/"):
                return [b"".join(api(environ, start_response))]
            arguments = json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
            controls[environ["PATH_INFO"].removeprefix("/rig/")](**arguments)
            start_response("204 No Content", [])
            return []
        finally:
            if has_turn:
                turn.release()

    server.set_app(application)
    server.serve_forever(poll_interval=1)


def main():
    name, settings = sys.argv[1], json.loads(sys.argv[2])
    home = Path(tempfile.mkdtemp(prefix=f"{name}-"))
    tempfile.tempdir = str(home)
    os.environ["HOME"] = str(home)

    def leave(code):
        shutil.rmtree(home, ignore_errors=True)
        os._exit(code)

    def leave_with_parent():
        os.read(0, 1)
        leave(0)

    # The pipe closes however the parent ends, SIGKILL included.
    threading.Thread(target=leave_with_parent, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: leave(1))
    sys.addaudithook(refuse_other_hosts)
    try:
        service = importlib.import_module(f"{name}_service")
        if len(sys.argv) > 3:
            prepare(service, home, settings, Path(sys.argv[3]))
            leave(0)
        serve(name, service, home, settings)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        leave(1)


main()
