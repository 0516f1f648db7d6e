import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/** The RDD forms of the jobs in jobs/shapes.go. */
final class Shapes {
  /** Kryo would otherwise write a class's name with every record. */
  static final String CLASSES = "Shapes$Period,Shapes$History,Shapes$Order";

  private static JavaRDD<String[]> orders() {
    return Jobs.lines("orders.csv").map(line -> line.split(","));
  }

  static void longKeys(String out) {
    orders()
        .mapToPair(f -> new Tuple2<>(
            "https://shop.example.com/accounts/customers/" + f[1] + "/orders/history?view=summary",
            Long.parseLong(f[3])))
        .reduceByKey(Long::sum, Jobs.parts)
        .map(t -> t._1() + "\t" + t._2())
        .saveAsTextFile(out);
  }

  /** Not a record, since Spark's Kryo cannot write those. */
  static final class Period implements Serializable {
    int branch, year;
    String month;

    @Override
    public boolean equals(Object other) {
      return other instanceof Period p && branch == p.branch && year == p.year && month.equals(p.month);
    }

    /** Objects.hash would give many of these keys the same hash. */
    @Override
    public int hashCode() {
      return (branch * 31 + year) * 1021 + month.hashCode();
    }
  }

  static void structKeys(String out) {
    orders()
        .mapToPair(f -> {
          Period p = new Period();
          p.branch = Integer.parseInt(f[1]) / 100;
          p.year = Integer.parseInt(f[2], 0, 4, 10);
          p.month = f[2].substring(5, 7);
          return new Tuple2<>(p, new long[] {1, Long.parseLong(f[3])});
        })
        .reduceByKey((a, b) -> {
          a[0] += b[0];
          a[1] += b[1];
          return a;
        }, Jobs.parts)
        .map(t -> t._1().branch + "\t" + t._1().year + "\t" + t._1().month + "\t" + t._2()[0] + "\t" + t._2()[1])
        .saveAsTextFile(out);
  }

  static final class History implements Serializable {
    int orders;
    int[] largest;
  }

  static void sliceValues(String out) {
    orders()
        .mapToPair(f -> {
          History h = new History();
          h.orders = 1;
          h.largest = new int[] {Integer.parseInt(f[3])};
          return new Tuple2<>(Integer.parseInt(f[1]), h);
        })
        .reduceByKey((a, b) -> {
          int[] all = Arrays.copyOf(a.largest, a.largest.length + b.largest.length);
          System.arraycopy(b.largest, 0, all, a.largest.length, b.largest.length);
          Arrays.sort(all);
          a.largest = all.length <= 4 ? all : Arrays.copyOfRange(all, all.length - 4, all.length);
          a.orders += b.orders;
          return a;
        }, Jobs.parts)
        .map(t -> t._1() + "\t" + t._2().orders + "\t" + Arrays.toString(t._2().largest).replace(",", ""))
        .saveAsTextFile(out);
  }

  static final class Order implements Serializable, Comparable<Order> {
    int id, customer, cents;
    String day;

    @Override
    public int compareTo(Order other) {
      int byDay = other.day.compareTo(day);
      if (byDay != 0) return byDay;
      return cents != other.cents ? Integer.compare(cents, other.cents) : Integer.compare(id, other.id);
    }
  }

  /** The order is the key and there is no value, because sortBy would shuffle each record twice. */
  static void customOrder(String out) {
    orders()
        .filter(f -> Integer.parseInt(f[2], 0, 4, 10) >= 2021)
        .mapToPair(f -> {
          Order o = new Order();
          o.id = Integer.parseInt(f[0]);
          o.customer = Integer.parseInt(f[1]);
          o.day = f[2];
          o.cents = Integer.parseInt(f[3]);
          return new Tuple2<Order, Void>(o, null);
        })
        .sortByKey(true, Jobs.parts)
        .map(t -> t._1().day + "\t" + t._1().cents + "\t" + t._1().id + "\t" + t._1().customer)
        .saveAsTextFile(out);
  }

  static void skewedJoin(String out) {
    Jobs.salesByCountry(out, orders().mapToPair(f -> {
      int customer = Integer.parseInt(f[0]) % 2 == 0 ? 0 : Integer.parseInt(f[1]);
      return new Tuple2<>(customer, Jobs.yearAndCents(f));
    }));
  }
}
