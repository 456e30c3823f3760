# yaml-language-server: $schema=../../assets/schemas/config.schema.json
# A Nav2 base with a camera and a laser. Start rosbridge on the robot, and then, from this folder:
#   thea --check --mode robot
#   thea --mode robot
# Check every topic, the footprint and the laser's place against your own robot first.

llm:
  provider: anthropic

evaluation:
  task: true
  post_conditions:
    navigate_to: The base is within 0.3 m of x {x} m, y {y} m.

safety:
  stopping_distance_m: 0.1

robot:
  id: ros-example
  ros:
    url: ws://127.0.0.1:9090
    cameras:
      front: { topic: /camera/image_raw/compressed }
    footprint: { forward_m: 0.2, backward_m: 0.2, left_m: 0.2, right_m: 0.2 }
    lasers:
      - { topic: /scan, x_m: 0.1 }
    cmd_vel: /cmd_vel
    odometry: /odom
    joint_states: /joint_states
    tools:
      navigate_to:
        description: Drive to a place, in the frame of the Observation. Metres and radians.
        action: /navigate_to_pose
        type: nav2_msgs/action/NavigateToPose
        arguments:
          x: { type: number }
          y: { type: number }
          yaw: { type: number, default: 0 }
        message:
          pose:
            header: { frame_id: odom }
            pose:
              position: { x: $x, y: $y }
              orientation: quaternion($yaw)
      move_base:
        description: Drive straight ahead for a short way.
        action: /drive_on_heading
        type: nav2_msgs/action/DriveOnHeading
        arguments:
          direction: { enum: [forward] }
          distance_m: { type: number, exclusiveMinimum: 0, maximum: 2 }
        message:
          target: { x: $dx_m }
          speed: 0.2
          time_allowance: { sec: 20 }
      set_lamp:
        description: Switch the lamp on or off.
        service: /lamp
        type: std_srvs/srv/SetBool
        effect: message
        arguments:
          lit: { type: boolean }
        message: { data: $lit }
