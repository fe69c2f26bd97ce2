"""Cinder's API, scheduler and volume manager in one process, over a driver that stores nothing."""

import functools
import os
import sys

from keystone_service import token_check

os.environ["OS_CINDER_DISABLE_EVENTLET_PATCHING"] = "true"


def config(home, settings):
    from oslo_service import backend

    backend.init_backend(backend.BackendType.THREADING)
    shipped = f"{sys.prefix}/etc/cinder"
    zones = settings["zones"]
    backends = {
        f"in-{zone}": {"volume_driver": "cinder_driver.Driver", "backend_availability_zone": zone} for zone in zones
    }
    return backends | {
        "DEFAULT": {
            "api_paste_config": f"{shipped}/api-paste.ini",
            # Without this file Cinder refuses to list volumes by name, which the CSI plugin does before each create.
            "resource_query_filters_file": f"{shipped}/resource_filters.json",
            "state_path": home,
            "host": "cinder",
            "my_ip": "127.0.0.1",
            "enabled_backends": ",".join(backends),
            "storage_availability_zone": zones[0],
            "glance_api_servers": "http://127.0.0.1:1",
            # A busy machine must not make the volume service look dead.
            "service_down_time": 86400,
        },
        "oslo_concurrency": {"lock_path": home},
        "keystone_authtoken": token_check(settings),
    }


def prepare():
    from cinder import objects

    objects.register_all()
    from cinder.common.config import CONF
    from cinder.db import migration

    CONF(sys.argv[1:], project="cinder")
    migration.db_sync()


def in_turn(turn, job):
    @functools.wraps(job)
    def wrapped(*args, **kwargs):
        with turn:
            return job(*args, **kwargs)

    return wrapped


def load(turn):
    from cinder.wsgi.api import application

    # Only now, since the import above reads the configuration.
    from cinder.common.config import CONF
    from cinder.scheduler.manager import SchedulerManager
    from cinder.service import Service
    from cinder.volume.manager import VolumeManager

    # SQLite has no row locks. A write beside a request would fail that request, or lose an update of the quota's usage.
    writers = {
        VolumeManager: ("create_volume", "delete_volume", "extend_volume", "create_snapshot", "delete_snapshot"),
        SchedulerManager: ("create_volume", "extend_volume", "create_snapshot"),
        Service: ("report_state", "periodic_tasks"),
    }
    for owner, names in writers.items():
        for name in names:
            setattr(owner, name, in_turn(turn, getattr(owner, name)))
    for name in CONF.enabled_backends:
        Service.create(host=f"cinder@{name}", service_name=name, binary="cinder-volume", coordination=True).start()
    # Last, since its start waits up to a minute for the back ends to report.
    Service.create(binary="cinder-scheduler").start()
    return application, {}
