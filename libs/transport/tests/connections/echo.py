"""Echoes a KCP stream. Each line in is a time and the packets that have come, in hex; each line out
is the packets to send."""

import sys

from kcp import KCP

outgoing = []
peer = KCP(conv_id=1, max_transmission=1170, update_interval=20, no_congestion_control=True)
peer.include_outbound_handler(lambda _, packet: outgoing.append(packet.hex()))

for line in sys.stdin:
    now, *packets = line.split()
    for packet in packets:
        peer.receive(bytes.fromhex(packet))
    for segment in peer.get_all_received():
        peer.enqueue(bytes(segment))
    peer.update(int(now))
    print(*outgoing, flush=True)
    outgoing.clear()
