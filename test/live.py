"""The real nodes as processes, and a player that talks to them over DDS."""

import itertools
import os
import signal
import tempfile
import time
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from lidar_scene_elm.demo.player import Player
from lidar_scene_elm.demo.process import node_command, running
from lidar_scene_elm.scan.messages import Odometry, Scan

_numbers = itertools.count()
_killed = set()


class Robot(Player):
    """A player in a namespace of its own."""

    def __init__(self, qos=10):
        super().__init__(f"robot_{os.getpid()}_{next(_numbers)}", qos)
        self.log, self.subject = "", "scene_classifier"

    def publisher(self, kind, topic, qos=1000):
        publisher = self.create_publisher(kind, topic, qos)
        self.wait_until(publisher.get_subscription_count, f"a reader of {topic}")
        self.pause(0.3)
        return publisher

    def listen(self, kind, topic, qos=1000):
        messages = []
        subscription = self.create_subscription(kind, topic, messages.append, qos)
        self.wait_until(lambda: self.count_publishers(subscription.topic_name), topic)
        self.pause(0.3)
        return messages

    def replay(self, entries):
        answers = []
        for _, event, _ in entries:
            if isinstance(event, Scan):
                answers.append(self.ask(event))
            elif isinstance(event, Odometry):
                self.send(event)
        return answers

    def diagnostics(self, level, meanwhile=lambda: None):
        """Wait for a status of that level, and return its message and values."""
        statuses, prefix = [], self.get_namespace().lstrip("/") + "/"

        def keep(array):
            statuses.extend(s for s in array.status if s.name.startswith(prefix))

        subscription = self.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
        self.wait_until(
            lambda: (meanwhile(), statuses and statuses[-1].level == level)[1], "status"
        )
        self.destroy_subscription(subscription)
        return statuses[-1].message, {pair.key: pair.value for pair in statuses[-1].values}

    def call(self, kind, service, request, meanwhile=lambda: None):
        client = self.create_client(kind, f"{self.subject}/{service}")
        self.wait_until(client.service_is_ready, service)
        self.pause(0.3)
        future = client.call_async(request)
        self.wait_until(lambda: (meanwhile(), future.done())[1], service)
        return future.result()

    def set(self, name, value, meanwhile=lambda: None):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, "set_parameters", request, meanwhile).results[0]


def kill(process):
    time.sleep(0.3)  # if it dies while it reads, Fast DDS's shared memory stays deaf for the next
    _killed.add(process)
    process.kill()


@contextmanager
def node(robot, name, without=(), ros_arguments=(), **parameters):
    """Yield its process. Unless the test has killed it, it must end quietly when it is asked to.

    It cannot import the packages in `without`.
    """
    command = node_command(
        name, parameters, ["-r", f"__ns:={robot.get_namespace()}", *ros_arguments]
    )
    command[2] = f"import sys; sys.modules.update(dict.fromkeys({list(without)})); {command[2]}"
    with tempfile.TemporaryFile("a+") as log:
        try:
            with running(command, stderr=log) as process:
                yield process
        finally:
            log.seek(0)
            robot.log += log.read()
            print(robot.log)
    assert process.returncode == (-signal.SIGKILL if process in _killed else 0)
    assert "Traceback" not in robot.log


@contextmanager
def classifier(qos=10, **parameters):
    """Yield a robot that is connected to a classifier."""
    robot = Robot(qos)
    try:
        with node(robot, "scene_classifier", **{"scan_timeout": 600} | parameters) as robot.process:
            robot.connect()
            yield robot
    finally:
        robot.destroy_node()
