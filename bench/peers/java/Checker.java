import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.SchemaCompatibility.SchemaCompatibilityType;

/** Checker OLD NEW: prints how many of NEW's .avsc files cannot read their copies in OLD. It uses every core. */
public class Checker {
  public static void main(String[] args) throws IOException {
    Path before = Path.of(args[0]), after = Path.of(args[1]);
    List<Path> files;
    try (var all = Files.walk(before)) {
      files = all.filter(file -> file.toString().endsWith(".avsc")).map(before::relativize).toList();
    }
    System.out.println(files.parallelStream().filter(file -> breaks(before.resolve(file), after.resolve(file))).count());
  }

  static boolean breaks(Path writer, Path reader) {
    var result = SchemaCompatibility.checkReaderWriterCompatibility(parse(reader), parse(writer));
    return result.getType() != SchemaCompatibilityType.COMPATIBLE;
  }

  static Schema parse(Path file) {
    try {
      return new Schema.Parser().parse(Files.readString(file));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
