"""A real Mosquitto, and a client that writes down what it hears."""

import os
import socket
import subprocess
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests import needs
from tests.clips import until
from tests.rtsp import free_port

USER, PASSWORD = "tracker", "p@ss/w#rd ü"


class Mosquitto:
    def __init__(self, folder, certificate=None):
        """With a `certificate` and its key, `tls_port` is served too."""
        self.port, self.tls_port, self._listeners = free_port(), free_port(), []
        passwords, self._settings = folder / "passwords", folder / "mosquitto.conf"
        add_user = [needs.program("mosquitto_passwd"), "-c", "-b", passwords, USER, PASSWORD]
        subprocess.run(add_user, check=True)
        lines = [f"password_file {passwords}", "set_tcp_nodelay true"]
        lines += ["user root"] * (os.geteuid() == 0) + [f"listener {self.port} 127.0.0.1"]
        if certificate:
            lines += [f"listener {self.tls_port} 127.0.0.1"]
            lines += [f"certfile {certificate[0]}", f"keyfile {certificate[1]}"]
        self._settings.write_text("\n".join(lines) + "\n")
        self.start()

    def start(self):
        command = [needs.program("mosquitto"), "-c", self._settings]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def listen(self):
        self._listeners.append(Heard(self.port))
        return self._listeners[-1]

    def close(self):
        for listener in self._listeners:
            listener.client.disconnect()
        self.kill()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Heard:
    def __init__(self, port):
        self.messages, self.latest, subscribed = [], {}, []
        self.client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.username_pw_set(USER, PASSWORD)
        client.on_message = self._hear
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", port)
        client.subscribe("#")
        client.loop_start()
        until(lambda: subscribed)

    def on(self, topic):
        return [message.payload for _, message in self.messages if message.topic == topic]

    def expect(self, values):
        until(lambda: values.items() <= self.latest.copy().items())

    def _hear(self, client, data, message):
        self.messages.append((time.time(), message))
        self.latest[message.topic] = message.payload
