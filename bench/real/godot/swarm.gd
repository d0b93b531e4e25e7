# Each frame, four threads move a swarm of agents over a shared grid, while 2D physics runs on a thread of its own.
# The last argument is --frames=N. Prints a sum that does not depend on the order of the threads.
extends Node2D

const WORKERS = 4
const AGENTS = 400
const BODIES = 40

var frames_left = int(OS.get_cmdline_args()[-1].trim_prefix("--frames="))
var agents = []
var next_agent = 0
var visits = {}
var mutex = Mutex.new()
var start = Semaphore.new()
var done = Semaphore.new()
var threads = []


func _ready():
	for index in AGENTS:
		var agent = Node2D.new()
		agent.set_meta("cell", index)
		agents.append(agent)
		add_child(agent)
	for index in BODIES:
		add_child(falling_body(Vector2(index % 8, index / 8) * 15))
	for _index in WORKERS:
		threads.append(Thread.new())
		threads[-1].start(self, "work")


func falling_body(place):
	var body = RigidBody2D.new()
	var outline = CollisionShape2D.new()
	outline.shape = CircleShape2D.new()
	body.add_child(outline)
	body.position = place
	return body


func take_agent():
	mutex.lock()
	var index = next_agent
	next_agent += 1
	mutex.unlock()
	return agents[index] if index < AGENTS else null


func work(_argument = null):
	while start.wait() == OK and frames_left > 0:
		var agent = take_agent()
		while agent != null:
			var cell = (agent.get_meta("cell") * 31 + frames_left) % 1024
			agent.set_meta("cell", cell)
			mutex.lock()
			visits[cell] = visits.get(cell, 0) + 1
			mutex.unlock()
			agent = take_agent()
		done.post()


func _process(_delta):
	next_agent = 0
	for _thread in threads:
		start.post()
	for _thread in threads:
		done.wait()
	for agent in agents:
		agent.position = Vector2(agent.get_meta("cell") % 32, agent.get_meta("cell") / 32)
	frames_left -= 1
	if frames_left == 0:
		finish()


func finish():
	for _thread in threads:
		start.post()
	for thread in threads:
		thread.wait_to_finish()
	var sum = 0
	for cell in visits:
		sum += cell * visits[cell]
	print("sum ", sum)
	set_process(false)
	get_tree().quit()
