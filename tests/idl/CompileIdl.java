import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.idl.IdlReader;

/** Prints, for each IDL file, a line with Apache's JSON for each named type, and under "" for the main one; or null. */
public class CompileIdl {
  public static void main(String[] files) throws Exception {
    for (String file : files) {
      Map<String, String> types = new HashMap<>();
      try {
        var idl = new IdlReader().parse(Path.of(file));
        for (var schema : idl.getNamedSchemas().values()) types.put(schema.getFullName(), schema.toString());
        if (idl.getMainSchema() != null) types.put("", idl.getMainSchema().toString());
      } catch (RuntimeException | java.io.IOException refused) {
        System.err.println(file + ": " + refused);
        types = null;
      }
      System.out.println(new ObjectMapper().writeValueAsString(types));
    }
  }
}
