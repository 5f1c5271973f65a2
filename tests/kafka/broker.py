"""Apache's broker on loopback. As a program, it prints the address, and ends with its input."""

import itertools
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

JARS = Path(__file__).resolve().parents[2] / "build" / "kafka"
JAVA = ["java", "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{JARS}/*"]
QUICK_START = "-XX:TieredStopAtLevel=1"
USER, PASSWORD = "reader", "s3cret words"
HOLDERS = []


def free_ports(count):
    """Each stays bound, so that no connection takes it while its server is not up."""
    sockets = [socket.socket() for _ in range(count)]
    for holder in sockets:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
    HOLDERS.extend(sockets)
    return [holder.getsockname()[1] for holder in sockets]


def make_certificate(folder, name):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost"
    command += f" -addext subjectAltName=DNS:localhost -keyout {name}.key -out {name}.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem"


class Broker:
    """It listens in plain text, with SASL over TLS, and with TLS that wants a certificate."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()
        plain, controller, sasl, tls = free_ports(4)
        self.address = f"127.0.0.1:{plain}"
        self.sasl_address, self.tls_address = f"localhost:{sasl}", f"localhost:{tls}"
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}
        self.certificate = make_certificate(folder, "broker")
        self.client_certificate = make_certificate(folder, "client")
        keys = (folder / "broker.key").read_text() + self.certificate.read_text()
        (folder / "keys.pem").write_text(keys)
        modules = "org.apache.kafka.common.security"
        (folder / "broker.properties").write_text(f"""
            process.roles=broker,controller
            node.id=1
            controller.quorum.voters=1@127.0.0.1:{controller}
            controller.listener.names=CONTROLLER
            listeners=PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{controller},\\
                SASL_SSL://{self.sasl_address},SSL://{self.tls_address}
            listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,\\
                SASL_SSL:SASL_SSL,SSL:SSL
            log.dirs={folder}/data
            log.retention.ms=-1
            auto.create.topics.enable=false
            broker.heartbeat.interval.ms=200
            broker.session.timeout.ms=3000
            group.initial.rebalance.delay.ms=0
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            ssl.keystore.type=PEM
            ssl.keystore.location={folder}/keys.pem
            ssl.truststore.type=PEM
            ssl.truststore.location={self.client_certificate}
            ssl.client.auth=required
            sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
            listener.name.sasl_ssl.plain.sasl.jaas.config=\\
                {modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";
            listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\\
                {modules}.scram.ScramLoginModule required;
            """)
        scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        storage = ["format", "-t", "A" * 20 + "BA", "-c", "broker.properties", "--add-scram", scram]
        self.tool("kafka.tools.StorageTool", *storage)
        self.start()

    def tool(self, *arguments):
        command = [JAVA[0], QUICK_START, *JAVA[1:], *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def start(self):
        with (self.folder / "broker.log").open("a") as log:
            command = [JAVA[0], QUICK_START, *JAVA[1:], "kafka.Kafka", "broker.properties"]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.admin = AdminClient(self.settings | {"reconnect.backoff.max.ms": 200})
        while self.process.poll() is None:
            try:
                self.admin.list_topics(timeout=1)
                return
            except KafkaException:
                pass
        raise RuntimeError((self.folder / "broker.log").read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def topic(self, partitions=1, name=None, **config):
        name = name or f"topic-{next(self.numbers)}"
        self.admin.create_topics([NewTopic(name, partitions, config=config)])[name].result()
        while name not in self.admin.list_topics(timeout=10).topics:
            time.sleep(0.02)
        return name

    def place(self, topic):
        return f"kafka://{self.address}/{topic}"

    def producer(self, **more):
        usual = {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        return Producer(self.settings | usual | more)

    def write(self, topic, messages):
        """Each is a value, or the arguments of `produce`."""
        failures = []
        producer = self.producer(on_delivery=lambda error, _: error and failures.append(error))
        for message in messages:
            producer.produce(
                topic, **(message if isinstance(message, dict) else {"value": message})
            )
        assert producer.flush(120) == 0
        assert not failures

    def read(self, topic):
        """What a `read_committed` consumer sees now."""
        count = len(self.admin.list_topics(topic, timeout=30).topics[topic].partitions)
        settings = {"group.id": "test", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = Consumer(self.settings | settings | {"isolation.level": "read_committed"})
        consumer.assign([TopicPartition(topic, number, -2) for number in range(count)])
        messages, ended = [], set()
        while len(ended) < count:
            message = consumer.poll(60)
            if not message.error():
                messages.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                ended.add(message.partition())
        consumer.close()
        return messages


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        broker = Broker(Path(temporary))
        try:
            for wanted in sys.argv[1:]:
                broker.topic(int(wanted.split(":")[1]), wanted.split(":")[0])
            print(broker.address, flush=True)
            sys.stdin.read()
        finally:
            broker.kill()
