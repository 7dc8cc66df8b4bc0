import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A consumer on Apache Avro for Java: java AvroConsumer READER.avsc... */
public class AvroConsumer {
  private record Pair(int writerId, File pinned) {}

  private final ObjectMapper json = new ObjectMapper();
  private final Map<Pair, GenericDatumReader<Object>> readers = new HashMap<>();

  void main(String[] args) throws IOException {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", System.getenv("KAFKA_BOOTSTRAP_SERVERS"),
            "auto.offset.reset", "earliest",
            "metric.reporters", "");
    // Without a group there is nothing to commit or to leave, so the end of the process is all the closing it needs.
    var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    // Each topic has its reader's schema, in the file that the command line names in the same place.
    var topics = List.of(System.getenv("LAB_TOPIC").split(","));
    consumer.assign(topics.stream().map(topic -> new TopicPartition(topic, 0)).toList());
    for (int left = Integer.parseInt(System.getenv("LAB_MESSAGES")); left > 0; ) {
      for (var record : consumer.poll(Duration.ofSeconds(1))) {
        var pinned = new File(args[topics.indexOf(record.topic())]);
        IO.println(read(record.value(), pinned).put("topic", record.topic()));
        left--;
      }
    }
  }

  /** Confluent's frame is a zero, the schema's id in four bytes, and the body. Plain bytes have no length there. */
  private ObjectNode read(byte[] message, File pinned) throws IOException {
    try {
      var reader = readerFor(ByteBuffer.wrap(message).getInt(1), pinned);
      Object value =
          reader.getSchema().getType() == Schema.Type.BYTES
              ? ByteBuffer.wrap(message).position(5).slice()
              : reader.read(null, DecoderFactory.get().binaryDecoder(message, 5, message.length - 5, null));
      var writtenBack = new ByteArrayOutputStream();
      new GenericDatumWriter<>(reader.getExpected())
          .write(value, EncoderFactory.get().directBinaryEncoder(writtenBack, null));
      return json.createObjectNode()
          .put("avro", HexFormat.of().formatHex(writtenBack.toByteArray()))
          .set("value", json.readTree(GenericData.get().toString(value)));
    } catch (RuntimeException error) {
      return json.createObjectNode().put("error", error.toString());
    }
  }

  /** Confluent's deserializer does the same, but Maven Central does not have it. */
  private GenericDatumReader<Object> readerFor(int id, File pinned) throws IOException {
    var pair = new Pair(id, pinned);
    if (!readers.containsKey(pair)) {
      try (var answer = URI.create(System.getenv("SCHEMA_REGISTRY_URL") + "/schemas/ids/" + id).toURL().openStream()) {
        String text = json.readTree(answer).get("schema").asText();
        Schema writer = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false).parse(text);
        // The second schema pins the reader. Without it, each message comes as its writer wrote it.
        readers.put(pair, new GenericDatumReader<>(writer, new Schema.Parser().parse(pinned)));
      }
    }
    return readers.get(pair);
  }
}
