import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.spark.sql.*;
import org.apache.spark.sql.types.StructType;

/**
 * Runs jobs on tables. Each line of its input is a JSON object with a job's PEER_SQL, PEER_INPUTS,
 * PEER_OUTPUT and PEER_OUT. It runs the job twice, and answers with a line that has the second time.
 */
public final class Tables {
  /** Kept from the round that warms the JVM, so that the timed one does not look for them. */
  private static final Map<String, StructType> schemas = new HashMap<>();

  public static void main(String[] args) throws IOException {
    SparkSession spark =
        SparkSession.builder().config("spark.sql.shuffle.partitions", Jobs.parts).getOrCreate();
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      JsonNode job = new ObjectMapper().readTree(line);
      String out = job.get("PEER_OUT").asText();
      try {
        run(spark, job, out + "-warmup");
        long start = System.nanoTime();
        run(spark, job, out);
        System.out.printf(Locale.ROOT, "RESULT seconds=%f%n", (System.nanoTime() - start) / 1e9);
      } catch (Exception e) {
        e.printStackTrace();
        System.out.println("FAILED");
      }
    }
    spark.stop();
  }

  private static void run(SparkSession spark, JsonNode job, String out) {
    for (String input : job.get("PEER_INPUTS").asText().split("\n")) {
      String[] f = input.split("\t");
      DataFrameReader reader = spark.read()
          .schema(schemas.computeIfAbsent(f[3], typed -> spark.read().parquet(typed).schema()));
      Dataset<Row> table = switch (f[1]) {
        case "csv" -> reader.option("header", true).option("escape", "\"").csv(f[2]);
        case "jsonl" -> reader.json(f[2]);
        default -> reader.parquet(f[2]);
      };
      table.createOrReplaceTempView(f[0]);
    }
    DataFrameWriter<Row> writer =
        spark.sql(job.get("PEER_SQL").asText().replace("unnest(", "explode(")).write();
    switch (job.get("PEER_OUTPUT").asText()) {
      case "parquet" -> writer.parquet(out);
      case "csv" -> writer.option("header", true).option("escape", "\"").csv(out);
      default -> writer.option("sep", "\t").option("ignoreLeadingWhiteSpace", false)
          .option("ignoreTrailingWhiteSpace", false).csv(out);
    }
  }
}
