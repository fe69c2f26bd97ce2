"""Nova's API, and with `cinder` its compute manager. There is no scheduler: a server is a row that a test adds."""

import datetime
import os
import sys
import uuid

from keystone_service import service_login, token_check
from turns import take_turns

os.environ["OS_NOVA_DISABLE_EVENTLET_PATCHING"] = "true"


def config(home, settings):
    os.environ["OS_NOVA_CONFIG_FILES"] = f"{sys.prefix}/etc/nova/api-paste.ini;{home}/conf"
    attaching = settings.get("cinder") and {
        "cinder": {"endpoint_template": f"{settings['cinder']}/v3"},
        # Cinder lets only a service delete the attachment of a server.
        "service_user": service_login(settings) | {"send_service_user_token": True},
        # Nova's notifications need one, though they never ask it.
        "glance": {"endpoint_override": "http://127.0.0.1:1"},
    }
    return (attaching or {}) | {
        # The bare compute manager sends no heartbeat.
        "DEFAULT": {"state_path": home, "host": "nova", "my_ip": "127.0.0.1", "service_down_time": 86400},
        "api_database": {"connection": f"sqlite:///{home}/api.db", "sqlite_synchronous": False},
        "oslo_concurrency": {"lock_path": home},
        "neutron": service_login(settings) | {"endpoint_override": settings["neutron"]},
        "keystone_authtoken": token_check(settings),
    }


def prepare():
    import nova.monkey_patch

    nova.monkey_patch.patch(backend="threading")
    from nova import config as nova_config

    nova_config.parse_args(sys.argv, default_config_files=[])
    from nova.db import migration

    migration.db_sync(database="main")


def start_compute(turn, admin, cell):
    """The managers as bare RPC servers, since a whole service needs Placement. Returns where servers run."""
    import nova_disks
    import oslo_messaging
    from nova import objects, rpc
    from nova.compute.manager import ComputeManager
    from nova.conductor.manager import ConductorManager
    from nova.objects.base import NovaObjectSerializer
    from nova.scheduler.client.report import SchedulerReportClient

    # Both managers would look for Placement at their start, though no attachment asks it.
    SchedulerReportClient._create_client = lambda _: None
    # Nova loads drivers only from its own package.
    sys.modules["nova.virt.disks"] = nova_disks
    take_turns(turn, ComputeManager, "attach_volume detach_volume extend_volume")
    objects.Service(admin, host="nova", binary="nova-compute", topic="compute", report_count=0).create()
    objects.HostMapping(admin, host="nova", cell_mapping=cell).create()
    compute = ComputeManager("disks.Driver", host="nova")
    for topic, manager in {"conductor": ConductorManager(host="nova"), "compute": compute, "compute-alt": compute}.items():
        target = oslo_messaging.Target(topic=topic, server="nova")
        rpc.get_server(target, [manager, *manager.additional_endpoints], NovaObjectSerializer()).start()
    return {"host": "nova", "node": "nova", "compute_id": 1, "launched_at": datetime.datetime.now(datetime.UTC)}


def load(turn):
    import nova.monkey_patch

    nova.monkey_patch.patch(backend="threading")
    import sqlalchemy
    from nova.db.api import models

    models.BASE.metadata.create_all(sqlalchemy.create_engine(f"sqlite:///{os.environ['HOME']}/api.db"))
    from nova.wsgi.osapi_compute import application

    # Only now, since the import above reads the configuration.
    from nova import conf, context, objects
    from nova.network import model

    admin = context.get_admin_context()
    database = conf.CONF.database.connection
    cell = objects.CellMapping(admin, uuid=str(uuid.uuid4()), transport_url="fake:/", database_connection=database)
    cell.create()
    flavor = objects.Flavor(admin, name="m1.small", flavorid="1", vcpus=1, memory_mb=512, root_gb=1)
    flavor.create()
    place = start_compute(turn, admin, cell) if conf.CONF.cinder.endpoint_template else {}

    def add_server(owner, id, name, zone, address):
        subnet = model.Subnet(cidr="10.0.0.0/16", ips=[model.FixedIP(address=address)])
        port = model.VIF(id=id, address="fa:16:3e:00:00:01", network=model.Network(label="cluster", subnets=[subnet]))
        cache = objects.InstanceInfoCache(network_info=model.NetworkInfo([port]))
        state = {"vm_state": "active", "power_state": 1, "image_ref": "", "availability_zone": zone}
        flavors = {"flavor": flavor, "old_flavor": None, "new_flavor": None}
        names = {"uuid": id, "display_name": name, "hostname": name}
        objects.Instance(admin, info_cache=cache, **names, **state, **flavors, **place, **owner).create()
        objects.InstanceMapping(admin, instance_uuid=id, cell_mapping=cell, **owner).create()

    def add_servers(project_id, user_id, servers):
        for server in servers:
            add_server({"project_id": project_id, "user_id": user_id}, **server)

    def delete_server(id):
        objects.Instance.get_by_uuid(admin, id).destroy()

    return application, {"add_servers": add_servers, "delete_server": delete_server}
