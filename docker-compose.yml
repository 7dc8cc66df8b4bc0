# `docker compose up` starts Kafka and a registry, sends users written in all four versions,
# shows four pinned consumers reading them, and serves the page at http://localhost:8080.
name: schema-lab

# One image serves all our services. Only `page` and the tools can build it, so it is built once.
x-lab: &lab
  image: schema-lab
  pull_policy: never
  # As a container's first process, a program with no signal handler would ignore Ctrl-C.
  init: true
  environment:
    KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    SCHEMA_REGISTRY_URL: http://registry:8081
  depends_on:
    kafka: { condition: service_healthy }
    registry: { condition: service_healthy }

# It looks first, so that a second `up` sends nothing again. $$0 is the version.
x-demo-producer: &demo-producer
  <<: *lab
  entrypoint:
    - sh
    - -c
    - >-
      consumer --topic demo --output explain --exit-at-end 2>/dev/null | grep -q "written as $$0 "
      || producer --topic demo --sample --schema "$$0"

x-demo-consumer: &demo-consumer
  <<: *lab
  entrypoint: [consumer, --topic, demo, --output, explain, --schema]

# Reached with `scripts/tool NAME ...`. They work in this folder: `as-owner` changes from root to its owner.
x-tool: &tool
  <<: *lab
  build: .
  profiles: [tools]
  user: root
  volumes: [".:/project"]
  working_dir: /project

services:
  kafka:
    image: apache/kafka:4.2.1
    ports: ["127.0.0.1:9092:9092"]
    # scripts/cluster starts its broker from these lines, so keep them one to a line.
    environment:
      CLUSTER_ID: c2NoZW1hLWxhYi1rYWZrYQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /tmp/kafka
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/localhost/9092"]
      interval: 2s
      retries: 60
    # The image would make a volume of each, which `down` leaves behind. The data lives and goes with the container.
    tmpfs: [/etc/kafka/secrets, /mnt/shared/config, /var/lib/kafka/data]
    # The servers' logs would bury the demo. `docker compose logs kafka` still shows them.
    attach: false

  registry:
    image: confluentinc/cp-schema-registry:8.3.0
    ports: ["127.0.0.1:8081:8081"]
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    depends_on:
      kafka: { condition: service_healthy }
    healthcheck:
      test: [CMD, ub, sr-ready, localhost, "8081", "5"]
      interval: 5s
      timeout: 10s
      retries: 24
    tmpfs: [/etc/schema-registry/secrets]
    attach: false

  # Each producer waits for the one before, so the versions register in order.
  writes-initial:
    <<: *demo-producer
    command: [initial]
  writes-backward:
    <<: *demo-producer
    command: [backward]
    depends_on: { writes-initial: { condition: service_completed_successfully } }
  writes-forward:
    <<: *demo-producer
    command: [forward]
    depends_on: { writes-backward: { condition: service_completed_successfully } }
  writes-full:
    <<: *demo-producer
    command: [full]
    depends_on: { writes-forward: { condition: service_completed_successfully } }

  reads-initial: { <<: *demo-consumer, command: [initial] }
  reads-backward: { <<: *demo-consumer, command: [backward] }
  reads-forward: { <<: *demo-consumer, command: [forward] }
  reads-full: { <<: *demo-consumer, command: [full] }

  page:
    <<: *lab
    build: .
    entrypoint: [schema-lab, up, --bootstrap-server, "kafka:19092", --web-host, 0.0.0.0]
    ports: ["127.0.0.1:8080:8080"]

  typed-producer: { <<: *tool, entrypoint: [as-owner, typed-producer] }
  typed-consumer: { <<: *tool, entrypoint: [as-owner, typed-consumer] }
  producer: { <<: *tool, entrypoint: [as-owner, producer] }
  consumer: { <<: *tool, entrypoint: [as-owner, consumer] }
  schema-lab: { <<: *tool, entrypoint: [as-owner, schema-lab] }
  matrix: { <<: *tool, entrypoint: [as-owner, schema-lab, matrix, --bootstrap-server, "kafka:19092"] }
  tour: { <<: *tool, entrypoint: [as-owner, schema-lab, tour, --bootstrap-server, "kafka:19092"] }
