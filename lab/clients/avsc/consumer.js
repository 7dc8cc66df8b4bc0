// A consumer on avsc, through kafkajs and its registry client: node consumer.js READER.avsc
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { SchemaRegistry } from "@kafkajs/confluent-schema-registry";
import avro from "avsc";
import { Kafka, logLevel } from "kafkajs";

const { KAFKA_BOOTSTRAP_SERVERS, SCHEMA_REGISTRY_URL, LAB_TOPIC, LAB_MESSAGES } = process.env;
const readerSchema = readFileSync(process.argv[2], "utf8");
const registry = new SchemaRegistry({ host: SCHEMA_REGISTRY_URL });

async function read(message) {
  try {
    // This option pins the reader. Without it, each message comes as its writer wrote it.
    const value = await registry.decode(message, { AVRO: { readerSchema } });
    return { value, avro: writtenBack(value) };
  } catch (error) {
    return { error: error.message };
  }
}

let pinned;
function writtenBack(value) {
  pinned ??= avro.Type.forSchema(JSON.parse(readerSchema));
  return pinned.isValid(value) ? pinned.toBuffer(value).toString("hex") : undefined;
}

// kafkajs cannot be assigned a partition, so it joins a group that nobody else is in. It logs to stdout.
const kafka = new Kafka({ brokers: KAFKA_BOOTSTRAP_SERVERS.split(","), logLevel: logLevel.NOTHING });
const consumer = kafka.consumer({ groupId: `${LAB_TOPIC}-${randomUUID()}`, maxWaitTimeInMs: 100 });
await consumer.connect();
await consumer.subscribe({ topic: LAB_TOPIC, fromBeginning: true });
let left = Number(LAB_MESSAGES);
await consumer.run({
  autoCommit: false,
  async eachMessage({ message }) {
    console.log(JSON.stringify(await read(message.value)));
    if (--left === 0) consumer.disconnect();
  },
});
