"""Nova's API alone. With no scheduler and no compute service, a server is a row that a test adds."""

import os
import sys
import uuid

from keystone_service import service_login, token_check

os.environ["OS_NOVA_DISABLE_EVENTLET_PATCHING"] = "true"


def config(home, settings):
    os.environ["OS_NOVA_CONFIG_FILES"] = f"{sys.prefix}/etc/nova/api-paste.ini;{home}/conf"
    return {
        "DEFAULT": {"state_path": home, "host": "nova", "my_ip": "127.0.0.1"},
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


def load(_turn):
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

    def add_server(owner, id, name, zone, address):
        subnet = model.Subnet(cidr="10.0.0.0/16", ips=[model.FixedIP(address=address)])
        port = model.VIF(id=id, address="fa:16:3e:00:00:01", network=model.Network(label="cluster", subnets=[subnet]))
        cache = objects.InstanceInfoCache(network_info=model.NetworkInfo([port]))
        state = {"vm_state": "active", "power_state": 1, "image_ref": "", "availability_zone": zone}
        flavors = {"flavor": flavor, "old_flavor": None, "new_flavor": None}
        names = {"uuid": id, "display_name": name, "hostname": name}
        objects.Instance(admin, info_cache=cache, **names, **state, **flavors, **owner).create()
        objects.InstanceMapping(admin, instance_uuid=id, cell_mapping=cell, **owner).create()

    def add_servers(project_id, user_id, servers):
        for server in servers:
            add_server({"project_id": project_id, "user_id": user_id}, **server)

    def delete_server(id):
        objects.Instance.get_by_uuid(admin, id).destroy()

    return application, {"add_servers": add_servers, "delete_server": delete_server}
