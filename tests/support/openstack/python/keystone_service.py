"""Keystone, with the accounts that every test starts from."""

import base64
import datetime
import os
import uuid


def config(home, _settings):
    keys = home / "keys"
    keys.mkdir(mode=0o700)
    for name in "01":
        (keys / name).write_bytes(base64.urlsafe_b64encode(os.urandom(32)))
    return {
        "DEFAULT": {},
        # Plain bcrypt would ignore all but a password's first 72 bytes.
        "identity": {"password_hash_algorithm": "pbkdf2_sha512", "password_hash_rounds": 1},
        "cache": {"enabled": True, "backend": "oslo_cache.dict"},
        "token": {"expiration": 86400},
        "fernet_tokens": {"key_repository": keys},
        "fernet_receipts": {"key_repository": keys},
        "credential": {"key_repository": keys},
    }


def service_login(settings):
    """How the other services log in: straight to Keystone, so that the tests' logs hold only the client."""
    return {
        "auth_type": "password",
        "auth_url": f"{settings['keystone']}/v3",
        "username": "service",
        "password": "service-password",
        "project_name": "service",
        "user_domain_id": "default",
        "project_domain_id": "default",
    }


def token_check(settings):
    return service_login(settings) | {"interface": "admin", "www_authenticate_uri": settings["keystone"]}


def prepare():
    import keystone.server
    from keystone.cmd import bootstrap
    from keystone.common import provider_api
    from keystone.common.sql import upgrades

    keystone.server.configure()
    upgrades.offline_sync_database_to_version()
    first = bootstrap.Bootstrapper()
    first.admin_username = first.project_name = first.admin_role_name = "admin"
    first.admin_password = "admin-password"
    first.region_id = "RegionOne"
    first.bootstrap()
    apis = provider_api.ProviderAPIs

    def account(domain, project, user, password, roles):
        project_id = uuid.uuid4().hex
        apis.resource_api.create_project(project_id, {"id": project_id, "name": project, "domain_id": domain})
        made = apis.identity_api.create_user({"name": user, "password": password, "domain_id": domain, "enabled": True})
        for role in roles:
            apis.assignment_api.add_role_to_user_and_project(made["id"], project_id, role)

    other = uuid.uuid4().hex
    apis.resource_api.create_domain(other, {"id": other, "name": "Other", "enabled": True})
    account("default", "service", "service", "service-password", [first.admin_role_id, first.service_role_id])
    account("default", "kubernetes", "k8s", "default-domain-password", [first.member_role_id])
    account(other, "kubernetes", "k8s", "other-domain-password", [first.member_role_id])


def load(_turn):
    from keystone.application_credential.backends.sql import ApplicationCredentialModel
    from keystone.common import cache, sql
    from keystone.wsgi.api import application

    def expire(id):
        # The API refuses an expiry in the past, and has no way to change one.
        with sql.session_for_write() as session:
            credential = session.query(ApplicationCredentialModel).filter_by(id=id).one()
            credential.expires_at = datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=1)
        cache.CACHE_REGION.invalidate()

    return application, {"expire": expire}
