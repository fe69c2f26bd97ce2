"""A consumer's leader, built on the real loadbalancer-interface. One JSON line in, one out."""

import json
import sys
import warnings

warnings.simplefilter("ignore")

import ops
from loadbalancer_interface import LBProvider
from ops.testing import Harness

METADATA = "{name: consumer, requires: {lb: {interface: loadbalancer, limit: 1}}}"


def send(provider, name, fields):
    request = provider.get_request(name)
    request.protocol = request.protocols(fields.pop("protocol"))
    request.port_mapping = {int(front): back for front, back in fields.pop("port_mapping").items()}
    request.health_checks = []
    for check in fields.pop("health_checks", []):
        request.add_health_check(**check)
    for key, value in fields.items():
        setattr(request, key, value)
    provider.send_request(request)


def describe(response, current):
    return {
        "address": response.address,
        "error": response.error and response.error.name,
        "message": response.error_message,
        "fields": response.error_fields,
        "current": response.name in current,
    }


def run(own, theirs, requests):
    harness = Harness(ops.CharmBase, meta=METADATA)
    harness.set_leader(True)
    relation = harness.add_relation("lb", "provider", app_data=theirs)
    harness.update_relation_data(relation, "consumer", own)
    harness.begin()
    provider = LBProvider(harness.charm, "lb")
    for name, fields in requests.items() if provider.can_request else ():
        if fields is None:
            provider.remove_request(name)
        else:
            send(provider, name, fields)
    current = {response.name for response in provider.complete_responses}
    return {
        "bag": dict(harness.get_relation_data(relation, "consumer")),
        "responses": {response.name: describe(response, current) for response in provider.all_responses},
    }


for line in sys.stdin:
    try:
        result = run(**json.loads(line))
    except Exception as error:
        result = {"failure": repr(error)}
    print(json.dumps(result), flush=True)
