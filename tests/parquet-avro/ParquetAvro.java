import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificData;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.avro.AvroParquetReader;
import org.apache.parquet.avro.AvroParquetWriter;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.io.LocalOutputFile;

/**
 * Writes and reads Parquet files as Kafka's sinks do. It answers each line of JSON with one.
 *
 * <p>{"file", "schema", "rows", "settings"} writes a file, and {"file"} reads one. Rows are in Avro's JSON.
 * With a "codec", it writes Avro's own container file instead.
 */
public class ParquetAvro {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws IOException {
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      JsonNode job = JSON.readTree(line);
      ObjectNode answer = JSON.createObjectNode();
      Path file = Path.of(job.get("file").asText());
      try {
        if (job.has("codec")) {
          writeContainer(file, job);
        } else if (job.has("schema")) {
          write(file, job);
        } else {
          read(file, answer);
        }
      } catch (RuntimeException error) {
        answer.put("error", error + ", caused by " + error.getCause());
      }
      System.out.write(JSON.writeValueAsBytes(answer));
      System.out.println();
    }
  }

  private static void write(Path file, JsonNode job) throws IOException {
    Schema schema = new Schema.Parser().parse(job.get("schema").toString());
    var settings = new Configuration(false);
    job.get("settings").properties().forEach(pair -> settings.set(pair.getKey(), pair.getValue().asText()));
    var builder = AvroParquetWriter.<GenericRecord>builder(new LocalOutputFile(file));
    try (var writer = builder.withSchema(schema).withConf(settings).build()) {
      for (JsonNode row : job.get("rows")) {
        writer.write(parse(schema, row));
      }
    }
  }

  private static void writeContainer(Path file, JsonNode job) throws IOException {
    Schema schema = new Schema.Parser().parse(job.get("schema").toString());
    try (var writer = new DataFileWriter<GenericRecord>(new GenericDatumWriter<>(schema))) {
      writer.setCodec(CodecFactory.fromString(job.get("codec").asText())).setSyncInterval(200);
      writer.create(schema, file.toFile());
      for (JsonNode row : job.get("rows")) {
        writer.append(parse(schema, row));
      }
    }
  }

  private static GenericRecord parse(Schema schema, JsonNode row) throws IOException {
    var decoder = DecoderFactory.get().jsonDecoder(schema, row.toString());
    return new GenericDatumReader<GenericRecord>(schema).read(null, decoder);
  }

  private static void read(Path file, ObjectNode answer) throws IOException {
    var rows = answer.putArray("rows");
    try (var reader = AvroParquetReader.<GenericRecord>builder(new LocalInputFile(file)).build()) {
      for (GenericRecord row = reader.read(); row != null; row = reader.read()) {
        var text = new ByteArrayOutputStream();
        var encoder = EncoderFactory.get().jsonEncoder(row.getSchema(), text);
        // The reader's own model, which has turned decimals, times and UUIDs into Java's types.
        new GenericDatumWriter<GenericRecord>(row.getSchema(), SpecificData.get()).write(row, encoder);
        encoder.flush();
        rows.add(JSON.readTree(text.toByteArray()));
      }
    }
  }
}
