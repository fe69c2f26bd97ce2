"""Manila's API, scheduler and share manager in one process, over Manila's own driver that stores nothing."""

import sys

from keystone_service import token_check
from turns import take_turns

# By name, whether the back end makes share servers, and so takes a share network.
BACKENDS = {"plain": False, "networked": True}


def config(home, settings):
    from manila import monkey_patch

    monkey_patch.patch(backend="threading")
    backends = {
        name: {
            "share_driver": "manila.tests.share.drivers.dummy.DummyDriver",
            "share_backend_name": name,
            "driver_handles_share_servers": has_servers,
            "dummy_driver_default_driver_method_delay": 0,
            "dummy_driver_driver_methods_delays": "",
            "network_config_group": "network",
            "admin_network_config_group": "network",
        }
        for name, has_servers in BACKENDS.items()
    }
    return backends | {
        "DEFAULT": {
            "api_paste_config": f"{sys.prefix}/etc/manila/api-paste.ini",
            "state_path": home,
            "host": "manila",
            "my_ip": "127.0.0.1",
            "enabled_share_backends": ",".join(backends),
            "enabled_share_protocols": "NFS",
            # Not `default`, which is what the CSI plugin asks for unless it is told otherwise.
            "default_share_type": "general",
            "storage_availability_zone": "nova",
            # A busy machine must not make the share service look dead.
            "service_down_time": 86400,
        },
        "network": {
            "network_api_class": "manila.network.standalone_network_plugin.StandaloneNetworkPlugin",
            "standalone_network_plugin_gateway": "192.0.2.1",
            "standalone_network_plugin_mask": 24,
        },
        "oslo_concurrency": {"lock_path": home},
        "keystone_authtoken": token_check(settings),
    }


def prepare():
    import sqlalchemy
    from manila.common.config import CONF
    from manila.db.sqlalchemy import models

    CONF(sys.argv[1:], project="manila")
    # The migrations need MySQL; the models give the same tables.
    models.BASE.metadata.create_all(sqlalchemy.create_engine(CONF.database.connection))


def load(turn):
    from oslo_db.sqlalchemy import enginefacade

    # A second transaction inside one that writes would wait for SQLite's one lock for good.
    enginefacade._TransactionContextManager.independent = property(lambda self: self)
    from manila.common.config import CONF
    from manila.share import manager

    # The API's token check registers an option of the same name, since the two usually run apart.
    CONF.unregister_opts(manager.ks_opts, "keystone_authtoken")
    from manila.wsgi.api import application

    # Only now, since the import above reads the configuration.
    from manila import context
    from manila.scheduler.manager import SchedulerManager
    from manila.service import Service
    from manila.share import share_types

    shares = "create_share_instance delete_share_instance extend_share update_access create_snapshot delete_snapshot"
    take_turns(turn, manager.ShareManager, shares)
    take_turns(turn, SchedulerManager, "create_share_instance extend_share")
    take_turns(turn, Service, "report_state periodic_tasks")
    snapshots = {"snapshot_support": "True", "create_share_from_snapshot_support": "True"}
    for name, has_servers in {"general": False, "networked": True}.items():
        share_types.create(context.get_admin_context(), name, {"driver_handles_share_servers": str(has_servers)} | snapshots)
    # First, so that it hears the back ends' first reports.
    scheduler = Service.create(binary="manila-scheduler")
    scheduler.start()
    for name in BACKENDS:
        service = Service.create(host=f"manila@{name}", service_name=name, binary="manila-share", coordination=True)
        service.start()
        service.report_state()
    return application, {}
