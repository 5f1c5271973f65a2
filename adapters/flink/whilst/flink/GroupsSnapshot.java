package whilst.flink;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.runtime.state.AsyncSnapshotCallable;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeOffsets;
import org.apache.flink.runtime.state.KeyGroupStatePartitionStreamProvider;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.SnapshotResult;

/** A copy of a run's key groups, which another thread writes as raw keyed state. */
final class GroupsSnapshot extends AsyncSnapshotCallable<SnapshotResult<KeyedStateHandle>> {
  private final KeyGroupRange range;
  private final CheckpointStreamFactory streams;
  private final Map<Integer, Long> copies = new ConcurrentHashMap<>();

  GroupsSnapshot(long run, KeyGroupRange range, CheckpointStreamFactory streams) {
    this.range = range;
    this.streams = streams;
    try {
      range.forEach(group -> copies.put(group, Native.snapshotGroup(run, group)));
    } catch (WhilstException error) {
      cleanupProvidedResources();
      throw error;
    }
  }

  static void restore(long run, KeyGroupStatePartitionStreamProvider saved) throws IOException {
    DataInputStream in = new DataInputStream(saved.getStream());
    byte[] state = new byte[in.readInt()];
    in.readFully(state);
    Native.restoreGroup(run, saved.getKeyGroupId(), state);
  }

  @Override
  protected SnapshotResult<KeyedStateHandle> callInternal() throws IOException {
    CheckpointStateOutputStream file =
        streams.createCheckpointStateOutputStream(CheckpointedStateScope.EXCLUSIVE);
    snapshotCloseableRegistry.registerCloseable(file);
    KeyGroupRangeOffsets offsets = new KeyGroupRangeOffsets(range);
    DataOutputStream out = new DataOutputStream(file);
    for (int group : range) {
      byte[] state = Native.snapshotBytes(copies.get(group));
      Native.freeSnapshot(copies.remove(group));
      offsets.setKeyGroupOffset(group, file.getPos());
      out.writeInt(state.length);
      out.write(state);
    }
    if (!snapshotCloseableRegistry.unregisterCloseable(file)) {
      throw new IOException("the checkpoint has been cancelled");
    }
    return SnapshotResult.of(new KeyGroupsStateHandle(offsets, file.closeAndGetHandle()));
  }

  @Override
  protected void cleanupProvidedResources() {
    copies.values().forEach(Native::freeSnapshot);
    copies.clear();
  }
}
