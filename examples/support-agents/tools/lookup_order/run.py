"""Reads its arguments as JSON on standard input, and prints its result as JSON."""
import json
import sys

ORDERS = {
    "88291": {"status": "shipped", "carrier": "DHL", "days_to_go": 2},
    "88304": {"status": "being packed"},
}

order_id = json.load(sys.stdin)["order_id"].lstrip("#")
print(json.dumps(ORDERS.get(order_id, {"status": "no such order"})))
