import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Adds a message to the matrix's topic, then reads them all in a group and commits. The argument is its protocol. */
public class GroupMember {
  void main(String[] protocol) throws Exception {
    String topic = System.getenv("LAB_TOPIC"), broker = System.getenv("KAFKA_BOOTSTRAP_SERVERS");
    Map<String, Object> settings =
        Map.of("bootstrap.servers", broker, "group.id", "java", "group.protocol", protocol[0], "auto.offset.reset", "earliest");
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      producer.send(new ProducerRecord<>(topic, new byte[1])).get();
      consumer.subscribe(List.of(topic));
      for (int left = Integer.parseInt(System.getenv("LAB_MESSAGES")) + 1; left > 0; ) {
        left -= consumer.poll(Duration.ofSeconds(1)).count();
      }
      consumer.commitSync();
    }
  }
}
