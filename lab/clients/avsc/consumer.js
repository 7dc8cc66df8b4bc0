// A consumer on avsc, through kafkajs and its registry client: node consumer.js READER.avsc...
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { SchemaRegistry } from "@kafkajs/confluent-schema-registry";
import avro from "avsc";
import { Kafka, logLevel } from "kafkajs";

const { KAFKA_BOOTSTRAP_SERVERS, SCHEMA_REGISTRY_URL, LAB_TOPIC, LAB_MESSAGES } = process.env;
const registry = new SchemaRegistry({ host: SCHEMA_REGISTRY_URL });
// Each topic has its reader's schema, in the file that the command line names in the same place.
const topics = LAB_TOPIC.split(",");
const readers = new Map(topics.map((topic, place) => [topic, readFileSync(process.argv[2 + place], "utf8")]));

async function read(message, readerSchema) {
  try {
    // This option pins the reader. Without it, each message comes as its writer wrote it.
    const value = await registry.decode(message, { AVRO: { readerSchema } });
    const type = avro.Type.forSchema(JSON.parse(readerSchema));
    return { value, avro: type.isValid(value) ? type.toBuffer(value).toString("hex") : undefined };
  } catch (error) {
    return { error: error.message };
  }
}

// kafkajs cannot be assigned a partition, so it joins a group that nobody else is in. It logs to stdout.
const kafka = new Kafka({ brokers: KAFKA_BOOTSTRAP_SERVERS.split(","), logLevel: logLevel.NOTHING });
const consumer = kafka.consumer({ groupId: `lab-${randomUUID()}`, maxWaitTimeInMs: 100 });
await consumer.connect();
await consumer.subscribe({ topics, fromBeginning: true });
let left = Number(LAB_MESSAGES);
await consumer.run({
  autoCommit: false,
  async eachMessage({ topic, message }) {
    console.log(JSON.stringify({ topic, ...(await read(message.value, readers.get(topic))) }));
    if (--left === 0) consumer.disconnect();
  },
});
