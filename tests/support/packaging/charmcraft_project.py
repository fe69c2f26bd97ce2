"""Loads the project in the current folder as `charmcraft pack` does, and prints its build plan as JSON."""

import json
import pathlib

import craft_application
import craft_cli
import craft_platforms
from charmcraft import parts, services
from charmcraft.application.main import APP_METADATA

craft_cli.emit.init(craft_cli.EmitterMode.QUIET, "charmcraft", "", log_filepath=pathlib.Path("charmcraft.log"))
parts.setup_parts()
services.register_services()
factory = craft_application.ServiceFactory(app=APP_METADATA)
factory.update_kwargs("project", project_dir=pathlib.Path.cwd())
service = factory.get("project")

plan = []
data = service.get_raw() | {"platforms": service.get_platforms()}
for build in craft_platforms.get_build_plan("charmcraft", project_data=data):
    on, target = build.build_on.value, build.build_for.value
    project = service.render_for(build_for=target, build_on=on, platform=build.platform)
    plan.append(
        {
            "name": project.name,
            "base": f"{build.build_base.distribution}@{build.build_base.series}",
            "on": on,
            "for": target,
            "options": sorted(project.config["options"]),
            "actions": sorted(project.actions),
        }
    )
craft_cli.emit.ended_ok()
print(json.dumps(plan))
