"""A volume driver for which every operation succeeds and nothing is stored."""

from cinder.volume.driver import VolumeDriver


class Driver(VolumeDriver):
    def get_volume_stats(self, refresh=False):
        names = {"volume_backend_name": "empty", "vendor_name": "none", "driver_version": "1"}
        return names | {"storage_protocol": "iSCSI", "total_capacity_gb": "infinite", "free_capacity_gb": "infinite"}

    def initialize_connection(self, *_, **__):
        return {"driver_volume_type": "fake", "data": {}}


for operation in """check_for_setup_error create_volume create_volume_from_snapshot extend_volume delete_volume
    create_snapshot delete_snapshot create_export ensure_export remove_export terminate_connection""".split():
    setattr(Driver, operation, lambda *_, **__: None)
Driver.__abstractmethods__ = frozenset()
