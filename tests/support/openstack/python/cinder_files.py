"""Volumes, snapshots and backups as sparse files, for a Nova on the same machine."""

import os
import subprocess
import tempfile
from pathlib import Path

import cinder_driver
from cinder.backup.driver import BackupDriver


def file_of(stored):
    return Path(tempfile.gettempdir(), f"{stored.id}.img")


def copy(source, target):
    subprocess.run(["/bin/cp", "--sparse=always", source, target], check=True)


class Driver(cinder_driver.Driver):
    def create_volume(self, volume):
        file_of(volume).touch()
        self.extend_volume(volume, volume.size)

    def create_volume_from_snapshot(self, volume, snapshot):
        copy(file_of(snapshot), file_of(volume))
        self.extend_volume(volume, volume.size)

    def extend_volume(self, volume, new_size):
        os.truncate(file_of(volume), new_size * 2**30)

    def create_snapshot(self, snapshot):
        copy(file_of(snapshot.volume), file_of(snapshot))

    def delete_volume(self, volume):
        file_of(volume).unlink(missing_ok=True)

    delete_snapshot = delete_volume

    def initialize_connection(self, volume, *_, **__):
        return {"driver_volume_type": "local", "data": {"device_path": str(file_of(volume))}}

    def secure_file_operations_enabled(self):
        """Otherwise the backup service would take the file over with sudo."""
        return True


class Backups(BackupDriver):
    def backup(self, backup, volume_file, backup_metadata=False):
        copy(volume_file.name, file_of(backup))

    def restore(self, backup, volume_id, volume_file, volume_is_new):
        copy(file_of(backup), volume_file.name)

    def delete_backup(self, backup):
        file_of(backup).unlink(missing_ok=True)
