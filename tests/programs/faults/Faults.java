/** Takes null-check faults as any Java program does, and then crashes in JNI if asked to. */
public class Faults {
  int field;

  static native void crash();

  static int read(Faults holder) {
    return holder.field;
  }

  public static void main(String[] args) {
    int caught = 0;
    for (int i = 0; i < 200_000; i++) {
      try {
        read(i % 10_000 == 0 ? null : new Faults());
      } catch (NullPointerException expected) {
        caught++;
      }
    }
    System.out.println("caught " + caught);
    if (args.length > 0) {
      System.load(args[0]);
      crash();
    }
  }
}
