"""Neutron's API with ML2 and routers. With no mechanism driver and no agent, nothing touches the host's network."""

import sys

from keystone_service import token_check


def config(home, settings):
    return {
        "DEFAULT": {
            "core_plugin": "ml2",
            "service_plugins": "router",
            "api_paste_config": f"{sys.prefix}/etc/neutron/api-paste.ini",
            "state_path": home,
            "pagination_max_limit": settings["pageSize"],
            "rpc_workers": 0,
            "dhcp_agent_notification": False,
            "notify_nova_on_port_status_changes": False,
            "notify_nova_on_port_data_changes": False,
        },
        "ml2": {"type_drivers": "local", "project_network_types": "local", "extension_drivers": "port_security"},
        "oslo_concurrency": {"lock_path": home},
        "keystone_authtoken": token_check(settings),
    }


def prepare():
    import sqlalchemy
    from neutron.common import config as neutron_config
    from neutron.db.migration.models import head
    from oslo_config import cfg
    from oslo_db import options

    neutron_config.register_common_config_options()
    options.set_defaults(cfg.CONF)
    cfg.CONF(sys.argv[1:])
    # The migrations need MySQL; the models give the same tables.
    head.get_metadata().create_all(sqlalchemy.create_engine(cfg.CONF.database.connection))


def load(_turn):
    from neutron.wsgi.api import application
    from sqlalchemy import orm

    # Listing ports needs attributes that SQLAlchemy would otherwise add only with the first query for something else.
    orm.configure_mappers()
    return application, {}
