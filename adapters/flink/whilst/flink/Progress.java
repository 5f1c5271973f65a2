package whilst.flink;

import org.apache.flink.api.connector.source.SourceEvent;

/** The least and the greatest CTI among a reader's splits, or among those of all readers. */
record Progress(long least, long greatest) implements SourceEvent {
  static final Progress NONE = new Progress(Native.ALWAYS, Native.ALWAYS);
}
