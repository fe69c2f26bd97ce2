"""Octavia's API with the amphora provider. Its worker runs in this process: see octavia_worker.py."""

import functools
import sys

from keystone_service import service_login, token_check


def config(home, settings):
    import certificates

    authority = certificates.issue("Amphorae")
    (home / "ca.pem").write_text(certificates.certificate_pem(authority))
    (home / "ca.key").write_text(certificates.key_pem(authority))
    return {
        "DEFAULT": {},
        "api_settings": {"pagination_max_limit": settings["pageSize"]},
        "keystone_authtoken": token_check(settings),
        "service_auth": service_login(settings),
        "neutron": service_login(settings) | {"endpoint_override": settings["neutron"]},
        "certificates": {
            "cert_manager": "noop_cert_manager",
            "ca_certificate": home / "ca.pem",
            "ca_private_key": home / "ca.key",
        },
        "controller_worker": {
            "amphora_driver": "amphora_noop_driver",
            "compute_driver": "compute_noop_driver",
            "image_driver": "image_noop_driver",
            "network_driver": "allowed_address_pairs_driver",
            "client_ca": home / "ca.pem",
        },
        "task_flow": {"engine": "serial"},
    }


def prepare():
    from octavia.common import constants, service
    from octavia.db import api, base_models, models

    service.prepare_service(sys.argv)
    # The migrations need MySQL, so the tables come from the models and their fixed rows from the constants.
    base_models.BASE.metadata.create_all(api.get_engine())
    lookups = {
        models.Algorithm: constants.SUPPORTED_LB_ALGORITHMS,
        models.AmphoraRoles: constants.SUPPORTED_AMPHORA_ROLES,
        models.ClientAuthenticationMode: constants.SUPPORTED_CLIENT_AUTH_MODES,
        models.HealthMonitorType: constants.SUPPORTED_HEALTH_MONITOR_TYPES,
        models.L7PolicyAction: constants.SUPPORTED_L7POLICY_ACTIONS,
        models.L7RuleCompareType: constants.SUPPORTED_L7RULE_COMPARE_TYPES,
        models.L7RuleType: constants.SUPPORTED_L7RULE_TYPES,
        models.LBTopology: constants.SUPPORTED_LB_TOPOLOGIES,
        models.OperatingStatus: constants.SUPPORTED_OPERATING_STATUSES,
        models.Protocol: constants.SUPPORTED_PROTOCOLS,
        models.ProvisioningStatus: constants.SUPPORTED_PROVISIONING_STATUSES,
        models.SessionPersistenceType: constants.SUPPORTED_SP_TYPES,
    }
    with api.session().begin() as session:
        session.add_all(model(name=name) for model, names in lookups.items() for name in names)


def load(turn):
    from octavia.api import app
    from octavia.common import rpc, utils

    # Each task would make a network driver of its own, which takes a third of Octavia's time.
    utils.get_network_driver = functools.cache(utils.get_network_driver)
    api = app.setup_app()
    # Only now, since the worker's modules read the configuration as they are imported.
    from octavia_worker import Worker

    worker = Worker(turn)
    rpc.get_client = lambda *_, **__: worker

    def application(environ, start_response):
        try:
            return api(environ, start_response)
        finally:
            if environ["REQUEST_METHOD"] != "GET":
                worker.accept()

    def offer_ovn(default):
        import octavia_ovn
        from oslo_config import cfg

        octavia_ovn.install(worker)
        cfg.CONF.set_override("enabled_provider_drivers", {"amphora": "Amphora", "ovn": "OVN"}, "api_settings")
        cfg.CONF.set_override("default_provider_driver", default, "api_settings")

    controls = [offer_ovn, worker.hold, worker.release, worker.set_lag, worker.set_error, worker.fail_next, worker.report]
    # Controls wait for their turn, so one that does nothing waits for the running job.
    return application, {control.__name__: control for control in controls} | {"wait": lambda: None}
