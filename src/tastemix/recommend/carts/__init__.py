"""What goes with a cart: the pairs of items that orders hold, and lists made from them."""
