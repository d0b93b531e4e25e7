// The workloads of monitors.cpp on Java's `synchronized`. Arguments: a workload, then the CPUs to pin threads to.
// Prints one measurement in the shape of Google Benchmark's JSON.
import java.nio.file.Path;
import java.util.concurrent.CyclicBarrier;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

public final class Synchronized {
  private static final int BATCH = 64;
  private static final int WARM_UP_ROUNDS = 4;
  private static final long WARM_UP_MILLISECONDS = 75;

  private static volatile boolean running;

  private static class Counter {
    long count;

    final synchronized void update() {
      count++;
    }
  }

  // A cache line long, as in sections.hpp.
  private static final class Stripe extends Counter {
    long a, b, c, d, e;
  }

  private static final class Ring {
    final Counter[] objects = new Counter[16 * BATCH];
    volatile long produced;
    volatile long consumed;

    long produce() {
      for (long done = produced; running; ) {
        if (done == consumed + objects.length) continue;
        for (final long end = done + BATCH; done < end; done++) {
          final Counter object = new Counter();
          objects[(int) (done % objects.length)] = object;
          object.update();
        }
        produced = done;
      }
      return 0;
    }

    long consume() {
      final long start = consumed;
      for (long done = start; running; ) {
        if (done == produced) continue;
        for (final long end = done + BATCH; done < end; done++) objects[(int) (done % objects.length)].update();
        consumed = done;
      }
      return consumed - start;
    }
  }

  private static long useOne(Counter counter) {
    long done = 0;
    for (; running; done++) counter.update();
    return done;
  }

  private static long useAtRandom(Counter[] counters, int worker) {
    long done = 0;
    for (long seed = 0x9e3779b97f4a7c15L * (worker + 1); running; done++) {
      seed = seed * 6364136223846793005L + 1442695040888963407L;
      counters[(int) ((seed >>> 32) * counters.length >>> 32)].update();
    }
    return done;
  }

  private static void pin(String cpu) throws Exception {
    final String thread = Path.of("/proc/thread-self").toRealPath().getFileName().toString();
    if (new ProcessBuilder("taskset", "-pc", cpu, thread).start().waitFor() != 0) {
      throw new IllegalStateException("taskset could not pin a thread to CPU " + cpu);
    }
  }

  // Returns the nanoseconds per operation of the last round. The same threads run all rounds, so biases last.
  private static double measure(int threads, IntToLongFunction body, String[] arguments) throws Exception {
    final long milliseconds = Math.round(Double.parseDouble(System.getenv().getOrDefault("LOCK2_BENCH_MS", "100")));
    final CyclicBarrier barrier = new CyclicBarrier(threads + 1);
    final long[] operations = new long[threads];
    IntStream.range(0, threads).forEach(worker -> new Thread(() -> {
      try {
        pin(arguments[1 + worker % (arguments.length - 1)]);
        for (int round = 0; round <= WARM_UP_ROUNDS; round++) {
          barrier.await();
          operations[worker] = body.applyAsLong(worker);
          barrier.await();
        }
      } catch (Exception error) {
        error.printStackTrace();
        System.exit(1);
      }
    }).start());

    long nanoseconds = 0;
    for (int round = 0; round <= WARM_UP_ROUNDS; round++) {
      running = true;
      while (barrier.getNumberWaiting() < threads) Thread.sleep(1);
      final long start = System.nanoTime();
      barrier.await();
      Thread.sleep(round < WARM_UP_ROUNDS ? WARM_UP_MILLISECONDS : milliseconds);
      running = false;
      nanoseconds = System.nanoTime() - start;
      barrier.await();
    }
    return (double) nanoseconds / LongStream.of(operations).sum();
  }

  public static void main(String[] arguments) throws Exception {
    final Counter[] stripes = IntStream.range(0, 4096).mapToObj(index -> new Stripe()).toArray(Counter[]::new);
    final Ring ring = new Ring();
    final double nanoseconds = switch (arguments[0]) {
      case "solo" -> measure(1, worker -> useOne(stripes[0]), arguments);
      case "shared-4" -> measure(4, worker -> useOne(stripes[0]), arguments);
      case "random-2" -> measure(2, worker -> useAtRandom(stripes, worker), arguments);
      case "handoff" -> measure(2, worker -> worker == 0 ? ring.produce() : ring.consume(), arguments);
      default -> throw new IllegalArgumentException("no such workload: " + arguments[0]);
    };
    System.out.println("{\"benchmarks\": [{\"ns\": " + nanoseconds + "}]}");
  }
}
