"""The real ovn-octavia-provider's driver, and so all of its checks, over a stand-in for OVN's databases."""

import types

from octavia.common import constants
from octavia.db import api as db
from octavia.db import models
from octavia_lib.api.drivers import exceptions
from ovn_octavia_provider import driver, helper
from ovn_octavia_provider.common import constants as ovn


class Northbound:
    """Takes the place of the driver's helper. It reads from Octavia's database, and reports each request as done."""

    def __init__(self, worker):
        self.worker = worker
        self.ovn_nbdb_api = types.SimpleNamespace(is_col_present=lambda *_: True)

    def add_request(self, _request):
        self.worker.cast(None, "finish_ovn_request")

    def shutdown(self):
        pass

    _get_member_info = helper.OvnProviderHelper._get_member_info
    _extract_member_info = helper.OvnProviderHelper._extract_member_info

    def _find_ovn_lb_by_pool_id(self, pool_id):
        with db.session().begin() as session:
            pool = session.get(models.Pool, pool_id)
            members = [m for m in pool.members if m.provisioning_status == constants.ACTIVE]
            listed = ",".join(f"member_{m.id}_{m.ip_address}:{m.protocol_port}_{m.subnet_id}" for m in members)
            ids = {"pool": listed, ovn.LB_EXT_IDS_VIP_KEY: pool.load_balancer.vip.ip_address}
        return "pool", types.SimpleNamespace(external_ids=ids)


def finish_pending(_context):
    """What the helper's status updates come to once OVN has taken every request."""
    with db.session().begin() as session:
        for model in [models.HealthMonitor, models.Member, models.Pool, models.Listener, models.LoadBalancer]:
            for row in session.query(model).filter(model.provisioning_status.startswith("PENDING_")):
                if row.provisioning_status == constants.PENDING_DELETE:
                    session.delete(row)
                else:
                    row.provisioning_status = constants.ACTIVE


def install(worker):
    def create_vip_port(*_):
        # Octavia then makes the port itself.
        raise exceptions.NotImplementedError()

    def initialise(self):
        self._ovn_helper = Northbound(worker)

    driver.OvnProviderDriver.__init__ = initialise
    driver.OvnProviderDriver.create_vip_port = create_vip_port
    worker.endpoints.finish_ovn_request = finish_pending
