"""Reads a JSON list of {clouds, environment} from stdin, and prints the login that openstacksdk makes of each."""

import json
import os
import sys
import tempfile

from openstack.config import loader

FIELDS = ["user_id", "username", "password", "user_domain_id", "user_domain_name"]
FIELDS += [f"application_credential_{it}" for it in ("id", "name", "secret")]
SCOPE = ["project_id", "project_name", "project_domain_id", "project_domain_name", "trust_id", "system_scope"]


def login(case):
    os.environ.clear()
    os.environ.update(case.get("environment", {}))
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(case.get("clouds", "clouds: {}"))
        file.flush()
        config = loader.OpenStackConfig(config_files=[file.name], secure_files=[os.devnull], vendor_files=[os.devnull])
        cloud = config.get_one("envvars" if "environment" in case else "a", region_name=case.get("region", ""))
    auth = cloud.get_auth()
    # The plugin that works out Keystone's version would ask for it first.
    plugin = auth.create_plugin(None, (3, 0), auth.auth_url) if hasattr(auth, "create_plugin") else auth
    found = {name: getattr(plugin.auth_methods[0], name, None) for name in FIELDS}
    found |= {name: getattr(plugin, name, None) for name in SCOPE}
    found |= {"auth_url": auth.auth_url, "region": cloud.get_region_name("compute")}
    found |= {"interface": cloud.get_interface("compute"), "insecure": cloud.get_requests_verify_args()[0] is False}
    return {name.replace("_", "-"): str(value) for name, value in found.items() if value}


def attempt(case):
    try:
        return login(case)
    except Exception as error:
        return {"error": repr(error)}


json.dump([attempt(case) for case in json.load(sys.stdin)], sys.stdout)
