"""Runs Octavia's own controller worker in place of a message broker, at a pace that a test can set."""

import threading
import traceback
import types

from octavia.amphorae.drivers.noop_driver import driver as noop_amphora
from octavia.api.drivers.driver_agent.driver_updater import DriverUpdater
from octavia.common import clients
from octavia.compute.drivers.noop_driver import driver as noop_compute
from octavia.controller.queue.v2.endpoints import Endpoints
from octavia.db import api as db
from octavia.db import models
from oslo_serialization import jsonutils


def attach_port(_self, compute_id, network_id=None, ip_address=None, port_id=None):
    """Nova's part in plugging an amphora. The no-op driver tells only the no-op network driver, not Neutron."""
    neutron = clients.NeutronAuth.get_neutron_client().network
    port = neutron.update_port(port_id, device_id=compute_id, device_owner="compute:nova")
    return types.SimpleNamespace(port_id=port.id, net_id=port.network_id, fixed_ips=port.fixed_ips)


def detach_port(_self, compute_id, port_id):
    clients.NeutronAuth.get_neutron_client().network.update_port(port_id, device_id="", device_owner="")


class Worker:
    def __init__(self, turn):
        self.turn = turn
        self.endpoints = Endpoints()
        self.lag = 0.1
        self.cast_job = None
        self.jobs = {}  # By balancer: the API takes no second change while one is pending.
        self.held = set()
        self.holding_all = False
        self.failing = False
        noop_compute.NoopComputeDriver.attach_network_or_port = attach_port
        noop_compute.NoopComputeDriver.detach_port = detach_port
        self._make_fallible(noop_compute.NoopManager, "build")
        self._make_fallible(noop_amphora.NoopManager, "update")

    def _make_fallible(self, driver, name):
        original = getattr(driver, name)

        def call(*args, **kwargs):
            if self.failing:
                self.failing = False
                raise RuntimeError("the test asked for this failure")
            return original(*args, **kwargs)

        setattr(driver, name, call)

    def cast(self, _context, method, **payload):
        self.cast_job = method, jsonutils.loads(jsonutils.dumps(payload))

    def accept(self):
        """Called once the API has committed: a job belongs to the balancer that has just become pending."""
        job, self.cast_job = self.cast_job, None
        if job is None:
            return
        with db.session().begin() as session:
            pending = session.query(models.LoadBalancer.id).filter(
                models.LoadBalancer.provisioning_status.startswith("PENDING_")
            )
            ids = {row.id for row in pending} - self.jobs.keys() - self.held
        for id in ids:
            self.jobs[id] = job
            threading.Timer(self.lag, self._run_unless_held, [id, job]).start()

    def _run_unless_held(self, id, job):
        with self.turn:
            if self.jobs.get(id) is job and not self.holding_all and id not in self.held:
                self._run(id)

    def _run(self, id):
        method, payload = self.jobs.pop(id)
        try:
            getattr(self.endpoints, method)({}, **payload)
        except Exception:
            # The flow has rolled back and set ERROR by now.
            traceback.print_exc()
        else:
            self._report_healthy(id)

    def _report_healthy(self, id):
        """The health manager's part, as if every member answered."""
        with db.session().begin() as session:
            balancer = session.get(models.LoadBalancer, id)
            if balancer.provisioning_status != "ACTIVE":
                return
            for each in [balancer, *balancer.listeners, *balancer.pools]:
                each.operating_status = "ONLINE"
            for pool in balancer.pools:
                for member in pool.members:
                    member.operating_status = "ONLINE" if pool.health_monitor else "NO_MONITOR"

    def _status(self, id):
        with db.session().begin() as session:
            return session.get(models.LoadBalancer, id).provisioning_status

    def _set_status(self, id, status):
        self.report({"loadbalancers": [{"id": id, "provisioning_status": status}]})

    def report(self, status):
        outcome = DriverUpdater().update_loadbalancer_status(status)
        if outcome["status_code"] != 200:
            raise RuntimeError(outcome)

    def hold(self, id=None):
        if id is None:
            self.holding_all = True
            return
        if not self._status(id).startswith("PENDING_"):
            self._set_status(id, "PENDING_UPDATE")
        self.held.add(id)

    def release(self):
        for id in self.held - self.jobs.keys():
            self._set_status(id, "ACTIVE")
        self.held.clear()
        self.holding_all = False
        for id in list(self.jobs):
            self._run(id)

    def set_lag(self, milliseconds):
        self.lag = milliseconds / 1000

    def set_error(self, id):
        self._status(id)  # Fails on an unknown id, which the updater would pass over.
        self.jobs.pop(id, None)
        self.held.discard(id)
        self._set_status(id, "ERROR")

    def fail_next(self):
        self.failing = True
