import static org.apache.spark.sql.functions.*;

import java.io.File;
import java.util.*;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.*;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import scala.Tuple2;

/**
 * The benchmark's jobs. Arguments: JOB OUT DATA...
 *
 * <p>The job runs once over each DATA folder, and only the last round is reported: the others warm
 * the JVM. A round starts with every executor registered, and ends with the output committed.
 */
public final class Jobs {
  /** Input splits and shuffle partitions. */
  static final int parts = 4;

  private static JavaSparkContext sc;
  private static String data;

  public static void main(String[] args) {
    String job = args[0];
    sc = new JavaSparkContext(
        new SparkConf().setAppName(job).set("spark.kryo.classesToRegister", Shapes.CLASSES));
    String result = "";
    for (int round = 2; round < args.length; round++) {
      data = args[round];
      String out = round == args.length - 1 ? args[1] : args[1] + "-warmup-" + round;
      result = switch (job) {
        case "tasks" -> tasks();
        case "latency" -> latency();
        case "trivial" -> "answer=" + sc.parallelize(List.of(1, 2), 2).reduce(Integer::sum);
        default -> write(job, out);
      };
    }
    System.out.println("RESULT " + result);
    sc.stop();
  }

  private static String write(String job, String out) {
    long start = System.nanoTime();
    switch (job) {
      case "wordcount" -> wordcount(out);
      case "wordcount-df" -> wordcountFrame(out);
      case "sort" -> sort(out);
      case "pagerank" -> pagerank(out);
      case "join" -> join(out);
      case "join-df" -> joinFrame(out);
      case "longkeys" -> Shapes.longKeys(out);
      case "structkeys" -> Shapes.structKeys(out);
      case "slices" -> Shapes.sliceValues(out);
      case "order" -> Shapes.customOrder(out);
      case "skew" -> Shapes.skewedJoin(out);
      default -> throw new IllegalArgumentException("unknown job " + job);
    }
    return String.format(Locale.ROOT, "seconds=%f", secondsSince(start));
  }

  private static double secondsSince(long start) {
    return (System.nanoTime() - start) / 1e9;
  }

  private static long splitBytes(String name) {
    return new File(data, name).length() / parts + 1;
  }

  /** Reads a file as `parts` splits; Hadoop's default would be one for every 32 MB. */
  static JavaRDD<String> lines(String name) {
    sc.hadoopConfiguration()
        .setLong("mapreduce.input.fileinputformat.split.minsize", splitBytes(name));
    JavaRDD<String> rdd = sc.textFile(data + "/" + name, parts);
    rdd.getNumPartitions(); // fixes the splits before the next file changes the setting
    return rdd;
  }

  private static SparkSession session(String biggestInput) {
    return SparkSession.builder()
        .config("spark.sql.shuffle.partitions", parts)
        .config("spark.sql.files.maxPartitionBytes", splitBytes(biggestInput))
        .getOrCreate();
  }

  /** Writes "word TAB count". */
  private static void wordcount(String out) {
    lines("corpus.txt")
        .flatMap(line -> Arrays.asList(line.split(" ")).iterator())
        .mapToPair(word -> new Tuple2<>(word, 1L))
        .reduceByKey(Long::sum, parts)
        .map(t -> t._1() + "\t" + t._2())
        .saveAsTextFile(out);
  }

  private static void wordcountFrame(String out) {
    session("corpus.txt").read().text(data + "/corpus.txt")
        .select(explode(split(col("value"), " ")).as("word"))
        .groupBy("word").count()
        .select(concat_ws("\t", col("word"), col("count")))
        .write().text(out);
  }

  /** Writes the input lines, in key order across the part files. */
  private static void sort(String out) {
    lines("records.txt")
        .mapToPair(line -> new Tuple2<>(line.substring(0, 10), line.substring(10)))
        .sortByKey(true, parts)
        .map(t -> t._1() + t._2())
        .saveAsTextFile(out);
  }

  /** Writes "vertex TAB rank": ten rounds of 0.15 + 0.85 * incoming, starting from 1. */
  private static void pagerank(String out) {
    Partitioner byVertex = new HashPartitioner(parts);
    JavaPairRDD<Integer, int[]> links =
        lines("edges.txt")
            .mapToPair(line -> {
              int gap = line.indexOf(' ');
              return new Tuple2<>(
                  Integer.parseInt(line, 0, gap, 10),
                  Integer.parseInt(line, gap + 1, line.length(), 10));
            })
            .groupByKey(byVertex)
            .mapValues(targets -> {
              List<Integer> list = new ArrayList<>();
              targets.forEach(list::add);
              return list.stream().mapToInt(Integer::intValue).toArray();
            })
            .persist(StorageLevel.MEMORY_ONLY());
    JavaPairRDD<Integer, Double> ranks = links.mapValues(targets -> 1.0);
    for (int i = 0; i < 10; i++) {
      ranks =
          links.join(ranks, byVertex).values()
              .flatMapToPair(t -> {
                Double share = t._2() / t._1().length;
                List<Tuple2<Integer, Double>> shares = new ArrayList<>(t._1().length);
                for (int target : t._1()) shares.add(new Tuple2<>(target, share));
                return shares.iterator();
              })
              .reduceByKey(byVertex, Double::sum)
              .mapValues(sum -> 0.15 + 0.85 * sum);
    }
    ranks.map(t -> t._1() + "\t" + t._2()).saveAsTextFile(out);
    links.unpersist(false);
  }

  private static void join(String out) {
    salesByCountry(out, lines("orders.csv").mapToPair(line -> {
      String[] f = line.split(",");
      return new Tuple2<>(Integer.parseInt(f[1]), yearAndCents(f));
    }));
  }

  static int[] yearAndCents(String[] order) {
    return new int[] {Integer.parseInt(order[2], 0, 4, 10), Integer.parseInt(order[3])};
  }

  /** Writes "country TAB year TAB orders TAB cents", through a shuffle join of both sides. */
  static void salesByCountry(String out, JavaPairRDD<Integer, int[]> orders) {
    JavaPairRDD<Integer, String> countries =
        lines("customers.csv").mapToPair(line -> {
          String[] f = line.split(",");
          return new Tuple2<>(Integer.parseInt(f[0]), f[2]);
        });
    orders.join(countries, parts).values()
        .mapToPair(t -> new Tuple2<>(t._2() + "\t" + t._1()[0], new long[] {1, t._1()[1]}))
        .reduceByKey((a, b) -> new long[] {a[0] + b[0], a[1] + b[1]}, parts)
        .map(t -> t._1() + "\t" + t._2()[0] + "\t" + t._2()[1])
        .saveAsTextFile(out);
  }

  /** The same answer as join, with the small side broadcast. */
  private static void joinFrame(String out) {
    SparkSession spark = session("orders.csv");
    Dataset<Row> customers =
        spark.read().schema("customer INT, name STRING, country STRING, segment STRING")
            .csv(data + "/customers.csv");
    spark.read().schema("id LONG, customer INT, day STRING, cents LONG")
        .csv(data + "/orders.csv")
        .join(broadcast(customers), "customer")
        .groupBy(col("country"), substring(col("day"), 1, 4).as("year"))
        .agg(count(lit(1)).as("n"), sum("cents").as("total"))
        .select(concat_ws("\t", col("country"), col("year"), col("n"), col("total")))
        .write().text(out);
  }

  /** One job of 10,000 tasks that each count a single element. */
  private static String tasks() {
    int n = 10_000;
    long start = System.nanoTime();
    long seen = sc.parallelize(Collections.nCopies(n, 0), n).count();
    return String.format(Locale.ROOT, "seconds=%f answer=%d", secondsSince(start), seen);
  }

  /** 200 one-task jobs, one after another. The median is reported. */
  private static String latency() {
    double[] times = new double[200];
    long seen = 0;
    JavaRDD<Integer> one = sc.parallelize(List.of(0), 1);
    for (int i = 0; i < times.length; i++) {
      long start = System.nanoTime();
      seen += one.count();
      times[i] = secondsSince(start);
    }
    Arrays.sort(times);
    return String.format(Locale.ROOT, "seconds=%f answer=%d", times[99], seen);
  }
}
