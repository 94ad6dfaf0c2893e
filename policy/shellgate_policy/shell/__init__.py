"""From the text of a script to the commands that a shell would run. The way in is `walk.walk`."""
