"""Cinder's API, scheduler and volume manager in one process, over a driver that stores nothing or, with `disks`, files."""

import os
import sys
import threading

from keystone_service import service_login, token_check
from turns import take_turns

os.environ["OS_CINDER_DISABLE_EVENTLET_PATCHING"] = "true"
BACKUPS = "cinder_files.Backups"


def config(home, settings):
    from oslo_service import backend

    backend.init_backend(backend.BackendType.THREADING)
    shipped = f"{sys.prefix}/etc/cinder"
    zones = settings["zones"]
    driver = "cinder_files.Driver" if settings["disks"] else "cinder_driver.Driver"
    backends = {f"in-{zone}": {"volume_driver": driver, "backend_availability_zone": zone} for zone in zones}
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
        }
        | ({"backup_driver": BACKUPS} if settings["disks"] else {}),
        "nova": service_login(settings) | {"interface": "admin"},
        # One fixed key stands in for Barbican.
        "key_manager": {"backend": "cinder.keymgr.conf_key_mgr.ConfKeyManager", "fixed_key": "0" * 64},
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


def serve_disks(service):
    from cinder.compute.nova import API
    from cinder.volume import volume_utils

    # It would look for iSCSI and Fibre Channel hardware with sudo.
    volume_utils.brick_get_connector_properties = lambda *_, **__: {"host": "cinder"}
    # Nova may be waiting for Cinder's turn, so Cinder must not hold that while it waits for Nova's.
    tell_nova = API.extend_volume
    API.extend_volume = lambda *args: threading.Thread(target=tell_nova, args=args).start()
    service.create(binary="cinder-backup", coordination=True, service_name="backup").start()


def load(turn):
    from cinder.wsgi.api import application

    # Only now, since the import above reads the configuration.
    from cinder.common.config import CONF
    from cinder.scheduler.manager import SchedulerManager
    from cinder.service import Service
    from cinder.volume.manager import VolumeManager

    take_turns(turn, VolumeManager, "create_volume delete_volume extend_volume create_snapshot delete_snapshot")
    take_turns(turn, SchedulerManager, "create_volume extend_volume create_snapshot")
    take_turns(turn, Service, "report_state periodic_tasks")
    CONF.import_opt("backup_driver", "cinder.backup.manager")
    if CONF.backup_driver == BACKUPS:
        serve_disks(Service)
    for name in CONF.enabled_backends:
        Service.create(host=f"cinder@{name}", service_name=name, binary="cinder-volume", coordination=True).start()
    # Last, since its start waits up to a minute for the back ends to report.
    Service.create(binary="cinder-scheduler").start()
    return application, {}
