import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Threads pass garbage through a short queue, so they park often, and a small heap keeps the collector busy. */
public final class Churn {
  private static final BlockingQueue<long[]> queue = new ArrayBlockingQueue<>(16);
  private static long total;

  private static synchronized void add(long value) {
    total += value;
  }

  private static void work(boolean produces, int items) {
    long[][] survivors = new long[1000][];
    try {
      for (int item = 0; item < items; item++) {
        if (produces) {
          long[] block = new long[1000];
          Arrays.fill(block, item);
          queue.put(block);
        } else {
          long[] block = queue.take();
          survivors[item % survivors.length] = block;
          add(block[block.length - 1]);
        }
      }
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    int items = Integer.parseInt(arguments[0]);
    Thread[] threads = new Thread[6];
    for (int index = 0; index < threads.length; index++) {
      boolean produces = index % 2 == 0;
      threads[index] = new Thread(() -> work(produces, items));
      threads[index].start();
    }
    for (Thread thread : threads) thread.join();
    System.out.println(total);
  }
}
