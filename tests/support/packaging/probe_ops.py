"""The same probe as probe.ts on the real ops: its action calls the method that `code` names."""

import json

import ops
from ops import hookcmds


def unless_refused(read):
    try:
        return read()
    except ops.ModelError:
        return None


class Probe(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        framework.observe(self.on.ops_action, self.call)

    def call(self, event):
        event.set_results({"json": json.dumps(getattr(self, event.params["code"])(event))})

    def describe(self, relation):
        owners = [*relation.units, relation.app, self.unit]
        if self.unit.is_leader():
            owners.append(self.app)
        return {
            "id": f"{relation.name}:{relation.id}",
            "application": relation.app.name,
            "units": sorted(unit.name for unit in relation.units),
            "data": {owner.name: dict(relation.data[owner]) for owner in owners},
        }

    def content(self, **which):
        return unless_refused(lambda: self.model.get_secret(**which).peek_content())

    def read(self, event):
        model = self.model
        cloud = unless_refused(model.get_cloud_spec)
        planned = hookcmds.goal_state().relations.get("db", {})
        return {
            "names": [self.unit.name, self.app.name, model.name, model.uuid, str(model.juju_version)],
            "leader": self.unit.is_leader(),
            "config": dict(self.config),
            "params": {name: value for name, value in event.params.items() if name != "code"},
            "relations": [self.describe(it) for name in ("db", "peers") for it in model.relations[name]],
            "plannedUnits": self.app.planned_units(),
            "plannedRemoteUnits": sorted(name for name in planned if "/" in name),
            "granted": self.content(id=self.config["login"]),
            "own": self.content(label="own"),
            "state": {name: value for name, value in (hookcmds.state_get(None) or {}).items() if name == "text"},
            "address": str(model.get_binding("db").network.ingress_address),
            "ports": sorted(f"{it.port}/{it.protocol}" for it in self.unit.opened_ports()),
            "cloud": cloud and [cloud.type, cloud.endpoint, cloud.skip_tls_verify, cloud.credential.attributes],
        }

    def write(self, event):
        text = event.params["text"]
        self.unit.status = ops.BlockedStatus(text)
        self.app.status = ops.BlockedStatus(text)
        self.unit.set_workload_version("1.30")
        [relation] = self.model.relations["db"]
        relation.data[self.unit]["text"] = text
        relation.data[self.app].update({"text": text, "flag": "yes", "number": "010"})
        self.app.add_secret({"text": text}, label="own")
        self.unit.set_ports(80)
        hookcmds.state_set({"text": text})
        event.log(text)

    def unit_status(self, _event):
        self.unit.status = ops.WaitingStatus("only the unit")

    def statuses(self, _event):
        return [[it.status.name, it.status.message] for it in (self.unit, self.app)]


ops.main(Probe)
