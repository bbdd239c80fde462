/** Reaches spin() often enough for it to be compiled. */
public class Hot {
    static volatile int sink;

    static int spin(int rounds) {
        int sum = 0;
        for (int i = 0; i < rounds; i++) sum += i ^ sum;
        return sum;
    }

    static int middle() {
        return spin(1000) + 1;
    }

    public static void main(String[] arguments) {
        System.out.println(ProcessHandle.current().pid());
        for (int i = 0; i < 500_000; i++) sink = middle();
    }
}
