package com.shop;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import java.util.function.IntUnaryOperator;

/** Usage: Cart [[SECONDS] WAY]... Each way has a known call graph, and repeats for that CPU time. */
public class Cart {
    static native long cpuTime();
    static native int weigh(int rounds);
    static native int wrap(int rounds);
    static native int callBack(int rounds);

    static volatile int sink;

    public static int spin(int rounds) {
        int sum = rounds;
        for (int i = 0; i < rounds; i++) sum = sum * 31 + (i ^ sum >> 3); // the line of spin
        return sum;
    }

    /*
     * shares: two callers take turns, for about 50 microseconds together. Turns vary in length, or
     * they would keep step with the samples.
     */
    static final Random LENGTHS = new Random(1);
    static int unit = 4000;
    static int seventy() { return spin(7 * unit) + 1; }
    static int thirty() { return spin(3 * unit) + 1; }
    static int total(long[] prices, String name) {
        return seventy() + thirty(); // the line of total
    }

    /* routines */
    static int heavy() { return weigh(20000) + 1; }
    static int gift() { return wrap(20000) + 1; }
    static int calledBack(int rounds) { return spin(rounds) + 1; }
    static int routines() { return heavy() + gift() + callBack(20000); }

    /* calls: short ones of every kind, so that most samples find a frame being built or left. */
    interface Item { int price(int seed); }
    static class Book implements Item { public int price(int seed) { return odd1(seed) + 1; } }
    static class Pen implements Item { public int price(int seed) { return copy(seed) + 2; } }
    static class Ink implements Item { public int price(int seed) { return recover(seed) + 3; } }
    static final Item[] ITEMS = {new Book(), new Pen(), new Ink(), Cart::locked};
    static final long[] FROM = new long[200], TO = new long[200];
    static final RuntimeException FAILURE = new RuntimeException();

    static int odd1(int a) { return even2(a, 1L, 2.0, a, a, a, a, a, a, a) + 1; }
    static int even2(int a, long b, double c, int d, int e, int f, int g, int h, int i, int j) {
        return odd3() + odd3() + a + j;
    }
    static int odd3() { return even4(sink) + 1; }
    static int even4(int a) { long b = a, c = b + 1, d = c + 1; return (int) (b + c + d); }
    static int copy(int seed) { System.arraycopy(FROM, 0, TO, 0, 100 + (seed & 63)); return seed; }
    static synchronized int locked(int seed) { return seed + 1; }
    static int fail(int seed) { if (seed % 64 == 2) throw FAILURE; return seed; }
    static int recover(int seed) {
        try { return fail(seed); } catch (RuntimeException e) { return 0; }
    }
    static int calls() {
        int sum = 0;
        for (int i = 0; i < 2000; i++) sum += ITEMS[i & 3].price(i);
        return sum;
    }

    /*
     * guests: two classes that differ only in name are loaded, compiled and unloaded in a random
     * order, so that one takes the addresses of the other. The pause lets a recorder catch up.
     */
    public static class Guest0 implements IntUnaryOperator {
        public int applyAsInt(int rounds) { return spin(rounds) + 1; }
    }
    static class Loader extends ClassLoader {
        IntUnaryOperator load(String name) throws Exception {
            byte[] bytes = Cart.class.getResourceAsStream("Cart$Guest0.class").readAllBytes();
            bytes = new String(bytes, StandardCharsets.ISO_8859_1).replace("Guest0", name)
                .getBytes(StandardCharsets.ISO_8859_1);
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }
    static final Random RANDOM = new Random(1);
    static int hostA(IntUnaryOperator guest) {
        int sum = 0;
        for (int i = 0; i < 20000; i++) sum += guest.applyAsInt(400);
        return sum;
    }
    static int hostB(IntUnaryOperator guest) {
        int sum = 0;
        for (int i = 0; i < 20000; i++) sum += guest.applyAsInt(400);
        return sum;
    }
    static int guests() throws Exception {
        int sum = 0;
        for (int i = 0; i < 6; i++)
            sum += RANDOM.nextInt(100) < 50 ? hostA(new Loader().load("GuestA")) : hostB(new Loader().load("GuestB"));
        Thread.sleep(250);
        System.gc();
        return sum;
    }

    /* deoptimised: loading Later invalidates `trusting` while its callee still has work to do. */
    static class Early { int size() { return 1; } }
    static class Later extends Early { int size() { return 2; } }
    static Early early = new Early();
    static int betray(boolean now) throws Exception {
        if (!now) return 0;
        Class.forName("com.shop.Cart$Later");
        int sum = 0;
        for (long end = cpuTime() + 100_000_000; cpuTime() < end; ) sum += spin(100000);
        return sum;
    }
    static int inlined(boolean now) throws Exception { return early.size() + betray(now); }
    static int trusting(boolean now) throws Exception { return inlined(now) + early.size(); }
    static int deoptimised() throws Exception {
        int sum = 0;
        for (int i = 0; i <= 50000; i++) sum += trusting(i == 50000);
        return sum;
    }

    /* deep: more than a sample's copy of the stack holds. */
    static int descend(int depth) {
        return depth == 0 ? spin(50_000_000) : descend(depth - 1) + 1;
    }

    static void doze() {
        try { Thread.sleep(600_000); } catch (InterruptedException e) { }
    }
    static int sleeper() throws Exception {
        Thread thread = new Thread(Cart::doze, "sleeper");
        thread.setDaemon(true);
        thread.start();
        while (thread.getState() != Thread.State.TIMED_WAITING) Thread.yield();
        return 0;
    }

    /* virtual: needs Java 21. */
    static void errand() {
        for (int i = 0; i < 2000; i++) {
            if (i % 200 == 199) Thread.yield();
            total(null, null);
        }
    }
    static int virtual() throws Exception {
        Runnable task = Cart::errand;
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        return 0;
    }

    static int once(String way) throws Exception {
        switch (way) {
        case "shares": unit = 2000 + LENGTHS.nextInt(4000); return total(null, way);
        case "routines": return routines();
        case "calls": return calls();
        case "guests": return guests();
        case "deoptimised": return deoptimised();
        case "deep": return descend(1500);
        case "virtual": return virtual();
        case "sleeper": return sleeper();
        case "ready": return new File("ready").createNewFile() ? 1 : 0;
        default: throw new IllegalArgumentException(way);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.load(new File("cart.so").getAbsolutePath());
        long nanoseconds = 0;
        for (String word : arguments) {
            if (Character.isDigit(word.charAt(0))) {
                nanoseconds = (long) (Double.parseDouble(word) * 1e9);
                continue;
            }
            long end = cpuTime() + nanoseconds;
            do sink += once(word); while (cpuTime() < end);
            nanoseconds = 0;
        }
        Thread.sleep(150); // so that code which was compiled just now can still be read
    }
}
